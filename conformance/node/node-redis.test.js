import assert from "node:assert/strict";
import { connectNodeRedis } from "./clients.js";
import { story } from "./fixture.js";
import { LONG_LEASE_MS, NAME, PlainLock } from "./locks.js";

/** Declares a test that starts with the lock held. */
function whileHeld(name, body) {
  story(`node-redis: ${name}`, async (_, context) => {
    const client = await connectNodeRedis("standalone");
    context.after(() => client.destroy());
    const holder = new PlainLock(client);
    assert.ok(await holder.tryAcquire(LONG_LEASE_MS));
    await body(client, holder);
    assert.equal(await client.exists(NAME), 0);
  });
}

whileHeld("a stranger can neither take nor release a held lock", async (client, holder) => {
  const stranger = new PlainLock(client);
  assert.equal(await stranger.tryAcquire(LONG_LEASE_MS), false);
  assert.equal(await stranger.release(), false);
  assert.equal(await stranger.renew(LONG_LEASE_MS), false);
  assert.equal(await holder.release(), true);
});

whileHeld("renewal moves the end of the lease", async (client, holder) => {
  assert.equal(await holder.renew(2 * LONG_LEASE_MS), true);
  assert.ok((await client.pTTL(NAME)) > LONG_LEASE_MS);
  assert.equal(await holder.release(), true);
});

whileHeld("DELEX releases only for the holder's token", async (client, holder) => {
  assert.equal(await client.delEx(NAME, { condition: "IFEQ", matchValue: "stranger" }), 0);
  assert.equal(await client.delEx(NAME, { condition: "IFEQ", matchValue: holder.token }), 1);
});

whileHeld("a release under WATCH is dropped if the lock changed", async (client, holder) => {
  const release = async (meanwhile) => {
    await client.watch(NAME);
    assert.equal(await client.get(NAME), holder.token);
    await meanwhile?.();
    return client.multi().del(NAME).exec();
  };
  await assert.rejects(release(() => holder.renew(LONG_LEASE_MS)), /watched keys/);
  assert.deepEqual(await release(), [1]);
});
