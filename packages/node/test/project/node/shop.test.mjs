import assert from "node:assert/strict";
import { after, afterEach, beforeEach, describe, test } from "node:test";
import { contendWithWorker, outliveLease, redis, shop } from "../built/stories.js";

beforeEach(async () => {
  await redis.set("stock:7", 5);
});
afterEach(async () => {
  await redis.del("lock:stock:6");
});
after(() => redis.disconnect());

describe("the shop", () => {
  test("restocks", () => shop.restock(7));
  test("sells one", async () => {
    await shop.sell(7);
    assert.equal(await redis.get("stock:7"), "4");
  });
  test("contends with a worker", contendWithWorker);
  test("outlives a lease", outliveLease);
  test("leaves a lock to the tear-down", () => shop.lock(6));
});
