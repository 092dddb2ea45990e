import assert from "node:assert/strict";
import { once } from "node:events";
import { Socket } from "node:net";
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

test("so does a socket that is given the port and the host apart", async (context) => {
  const socket = new Socket().connect(Number(process.env.TEAMS_PORT), "localhost");
  context.after(() => socket.destroy());
  await once(socket, "connect");
  assert.equal(socket.remotePort, yard.port);
});
