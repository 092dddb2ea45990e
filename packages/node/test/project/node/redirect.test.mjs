import assert from "node:assert/strict";
import { test } from "node:test";
import { Redis } from "ioredis";
import { yard } from "lockyard";
import { createClient } from "redis";

test("the address that the application names leads to the yard", async (context) => {
  const ioredis = new Redis(Number(process.env.TEAMS_PORT));
  context.after(() => ioredis.disconnect());
  const nodeRedis = await createClient({ url: `redis://127.0.0.1:${process.env.TEAMS_PORT}` }).connect();
  context.after(() => nodeRedis.destroy());
  await ioredis.set("a", 1, "PX", 60_000);
  assert.equal(await nodeRedis.get("a"), "1");
  assert.ok(await yard.expire("a"));
});
