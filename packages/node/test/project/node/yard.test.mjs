import assert from "node:assert/strict";
import { afterEach, beforeEach, test } from "node:test";
import { Redis } from "ioredis";
import { FindingError, yard } from "lockyard";
import { Shop } from "../built/shop.js";

let redis, rival;
beforeEach(() => {
  [redis, rival] = [new Redis(yard.url), new Redis(yard.url)];
});
afterEach(() => {
  for (const client of [redis, rival]) client.disconnect();
});

test("the clock stops, moves and ends a lease", async () => {
  await yard.freeze();
  await redis.set("a", 1, "PX", 3000);
  await yard.advance(2999);
  assert.equal(await redis.pttl("a"), 1);
  await yard.resume();
  await redis.set("a", 1, "PX", 60_000);
  assert.deepEqual([await yard.expire("a"), await yard.expire("a")], [true, false]);
});

test("a fault fires on the request that it matches", async () => {
  const fault = await yard.before("GET", { key: "b*", skip: 1 }).error("LOADING later");
  await redis.get("a");
  await redis.get("b");
  await assert.rejects(redis.get("b"), /LOADING later/);
  await fault.wait();
});

test("a paused request waits for the block", async () => {
  const result = await yard.before("INCR").pause(
    () => redis.incr("paused"),
    () => rival.set("paused", 41),
  );
  assert.equal(result, 42);
});

test("a pause says why it did not come about", async () => {
  const never = () => assert.fail("nothing was paused");
  await assert.rejects(yard.before("INCR").pause(() => redis.get("a"), never, 1), /no request matched `BEFORE INCR HOLD`/);
  await assert.rejects(yard.before("INCR").pause(() => Promise.reject(new Error("its own")), never), /its own/);
});

test("a killed node comes back empty", async () => {
  redis.on("error", () => {});
  rival.on("error", () => {});
  await redis.set("c", 1);
  await yard.node(0).kill();
  await yard.node(0).start();
  assert.equal(await redis.get("c"), null);
});

test("a test leaves a fault, a paused node and a frozen clock", async () => {
  await yard.before("GET", { times: 0 }).error("LOADING later");
  await assert.rejects(redis.get("a"), /LOADING later/);
  await yard.freeze();
  await redis.set("brief", 1, "PX", 1);
  await yard.node(0).pause();
});

test("and the next finds none of them", { timeout: 60_000 }, async () => {
  while (await redis.get("brief"));
});

test("a mistaken order is refused by name", async () => {
  await assert.rejects(yard.expect("no-such-rule"), /no-such-rule/);
  await assert.rejects(yard.before("GET", { kye: "a" }).expire(), /kye/);
  assert.throws(() => yard.node(1), /--nodes/);
});

test("a private yard has its own keys, and throws its own findings", async () => {
  await redis.set("d", 1);
  const sale = yard.withPrivateYard("sells", async (own) => {
    const client = new Redis(own.url);
    await own.freeze();
    assert.equal(await client.get("d"), null);
    await new Shop(client).restock(1);
    await new Shop(client).sell(1);
    client.disconnect();
  });
  await assert.rejects(sale, (error) => error instanceof FindingError && /unguarded-write.*src\/shop.ts:\d+/s.test(error.message));
});
