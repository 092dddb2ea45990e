import assert from "node:assert/strict";
import Redlock from "redlock";
import { story } from "./fixture.js";
import { LONG_LEASE_MS, NAME, newRedlock } from "./locks.js";

story("redlock: a stranger can neither take nor release a held lock", async (redis) => {
  const redlock = newRedlock(redis, 0);
  const held = await redlock.lock(NAME, LONG_LEASE_MS);
  await assert.rejects(redlock.lock(NAME, LONG_LEASE_MS), Redlock.LockError);
  const stranger = new Redlock.Lock(redlock, NAME, "stranger", held.expiration);
  await assert.rejects(stranger.unlock(), Redlock.LockError);
  assert.equal(await redis.get(NAME), held.value);
  await held.unlock();
  assert.equal(await redis.exists(NAME), 0);
});

story("redlock: renewal moves the end of the lease", async (redis) => {
  const held = await newRedlock(redis).lock(NAME, LONG_LEASE_MS);
  await held.extend(2 * LONG_LEASE_MS);
  assert.ok((await redis.pttl(NAME)) > LONG_LEASE_MS);
  await held.unlock();
});

story("redlock: several resources are taken all or none", async (redis) => {
  const redlock = newRedlock(redis, 0);
  const resources = ["other-lock", NAME];
  const one = await redlock.lock(NAME, LONG_LEASE_MS);
  await assert.rejects(redlock.lock(resources, LONG_LEASE_MS), Redlock.LockError);
  await one.unlock();
  assert.equal(await redis.exists(resources), 0);
  const both = await redlock.lock(resources, LONG_LEASE_MS);
  assert.deepEqual(await redis.mget(resources), [both.value, both.value]);
  await both.unlock();
});
