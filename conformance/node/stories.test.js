// The tests that read the same with every library.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { story } from "./fixture.js";
import { libraries, LONG_LEASE_MS, SHORT_LEASE_MS, WAITED_MS } from "./locks.js";

const WORKERS = 6;
const ROUNDS = 10;

for (const [name, library] of Object.entries(libraries)) {
  const connect = async (context, topology) => {
    const client = await library.connect(topology);
    context.after(() => library.close(client));
    return client;
  };

  for (const topology of ["standalone", "cluster"]) {
    const contend = async (redis, context) => {
      const work = async () => {
        const client = await connect(context, topology);
        for (let round = 0; round < ROUNDS; round++) {
          const release = await library.acquire(client, LONG_LEASE_MS);
          const count = Number(await client.get("counter"));
          await client.set("counter", String(count + 1));
          await release();
        }
      };
      await Promise.all(Array.from({ length: WORKERS }, work));
      assert.equal(await redis.get("counter"), String(WORKERS * ROUNDS));
    };
    story(`${name}: contending workers lose no increment (${topology})`, contend, topology);
  }

  story(`${name}: a killed holder's lock is free when its lease ends`, async (_, context, yard) => {
    if (!library.leaksUnseen) await yard.send("YARD.AUDIT", "EXPECT", "leaked-lock");
    const client = await connect(context, "standalone");
    const holder = fork(new URL("doomed-holder.js", import.meta.url), [name]);
    context.after(() => holder.kill("SIGKILL"));
    const [began] = await once(holder, "message");
    holder.kill("SIGKILL");
    await yard.send("YARD.CLOCK", "ADVANCE", SHORT_LEASE_MS - WAITED_MS);
    const release = await library.acquire(client, LONG_LEASE_MS);
    assert.ok(Date.now() >= began + WAITED_MS, "the lease was cut short");
    await release();
  });
}
