import assert from "node:assert/strict";
import { MultiSemaphore, Mutex, Semaphore } from "redis-semaphore";
import { eventually, story } from "./fixture.js";
import { NAME, semaphoreOptions } from "./locks.js";

const tryOnce = (overrides) => semaphoreOptions({ acquireAttemptsLimit: 1, ...overrides });

const kinds = {
  Mutex: {
    key: `mutex:${NAME}`,
    create: (redis, options) => new Mutex(redis, NAME, tryOnce(options)),
  },
  Semaphore: {
    key: `semaphore:${NAME}`,
    create: (redis, options) => new Semaphore(redis, NAME, 1, tryOnce(options)),
  },
  MultiSemaphore: {
    key: `semaphore:${NAME}`,
    create: (redis, options) => new MultiSemaphore(redis, NAME, 3, 2, tryOnce(options)),
  },
};

for (const [kind, { key, create }] of Object.entries(kinds)) {
  const library = `redis-semaphore ${kind}`;

  story(`${library}: a stranger can neither take nor release a held lock`, async (redis) => {
    const holder = create(redis);
    await holder.acquire();
    // A stranger that did not believe that it held the lock would send no release.
    await create(redis, { identifier: "stranger", acquiredExternally: true }).release();
    assert.equal(await create(redis).tryAcquire(), false);
    await holder.release();
    assert.equal(await redis.exists(key), 0);
  });

  story(`${library}: the lease is renewed in the background`, async (redis) => {
    const holder = create(redis, { refreshInterval: 50 });
    await holder.acquire();
    const deadline = await redis.pexpiretime(key);
    assert.ok(deadline > 0);
    await eventually(async () => (await redis.pexpiretime(key)) > deadline);
    assert.ok(holder.isAcquired);
    await holder.release();
  });

  story(`${library}: the holder's identifier re-enters`, async (redis) => {
    const outer = create(redis, { refreshInterval: 0 });
    await outer.acquire();
    const inner = create(redis, { identifier: outer.identifier, acquiredExternally: true });
    assert.equal(await inner.tryAcquire(), true);
    await inner.release();
    assert.equal(await redis.exists(key), 0);
  });
}

story("redis-semaphore Semaphore: it admits as many as its limit", async (redis) => {
  const [first, second, third] = [1, 2, 3].map(() => new Semaphore(redis, NAME, 2, tryOnce()));
  await first.acquire();
  await second.acquire();
  assert.equal(await third.tryAcquire(), false);
  await first.release();
  assert.equal(await third.tryAcquire(), true);
  await second.release();
  await third.release();
});
