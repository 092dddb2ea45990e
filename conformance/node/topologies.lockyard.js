// The arrangements of servers that only lockyard is started in.

import assert from "node:assert/strict";
import Redlock from "redlock";
import { addressesOf, connectNode } from "./clients.js";
import { story } from "./fixture.js";
import { LONG_LEASE_MS, NAME, newRedlock } from "./locks.js";

function nodesOf(variable, context) {
  const nodes = addressesOf(variable).map(connectNode);
  context.after(() => nodes.forEach((node) => node.disconnect()));
  return nodes;
}

story(
  "three nodes: locks are spread over every node",
  async (redis, context) => {
    const redlock = newRedlock(redis, 0);
    const names = Array.from({ length: 12 }, (_, number) => `${NAME}:${number}`);
    const locks = await Promise.all(names.map((name) => redlock.lock(name, LONG_LEASE_MS)));
    for (const name of names) {
      await assert.rejects(redlock.lock(name, LONG_LEASE_MS), Redlock.LockError);
    }
    for (const node of nodesOf("CLUSTER3_NODES", context)) assert.ok((await node.dbsize()) > 0);
    await Promise.all(locks.map((lock) => lock.unlock()));
  },
  "three nodes",
);

story(
  "sentinel: a replicated lock outlives its master",
  async (redis, _, yard) => {
    const redlock = newRedlock(redis, 0);
    const held = await redlock.lock(NAME, LONG_LEASE_MS);
    const oldPort = redis.stream.remotePort;
    await yard.send("YARD.NODE", "FAILOVER", 0);
    assert.equal(await redis.get(NAME), held.value);
    assert.notEqual(redis.stream.remotePort, oldPort);
    await assert.rejects(redlock.lock(NAME, LONG_LEASE_MS), Redlock.LockError);
    await held.unlock();
    await (await redlock.lock(NAME, LONG_LEASE_MS)).unlock();
  },
  "sentinel",
);

story(
  "five nodes: granted with two killed and refused with three",
  async (_, context, yard) => {
    const nodes = nodesOf("REDLOCK_NODES", context);
    await Promise.all(nodes.map((node) => node.ping()));
    const redlock = new Redlock(nodes, { retryCount: 0 });
    await yard.send("YARD.NODE", "KILL", 0);
    await yard.send("YARD.NODE", "KILL", 1);
    const held = await redlock.lock(NAME, LONG_LEASE_MS);
    await assert.rejects(redlock.lock(NAME, LONG_LEASE_MS), Redlock.LockError);
    await held.extend(LONG_LEASE_MS);
    await held.unlock();

    await yard.send("YARD.NODE", "KILL", 2);
    await assert.rejects(redlock.lock(NAME, LONG_LEASE_MS), Redlock.LockError);
    for (const node of nodes.slice(3)) assert.equal(await node.exists(NAME), 0);
  },
  "five nodes",
);
