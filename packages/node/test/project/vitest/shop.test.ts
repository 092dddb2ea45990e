import { afterAll, afterEach, beforeEach, describe, expect, test } from "vitest";
import { contendWithWorker, outliveLease, redis, shop } from "../src/stories.js";

beforeEach(async () => {
  await redis.set("stock:7", 5);
});
afterEach(async () => {
  await redis.del("lock:stock:6");
});
afterAll(() => redis.disconnect());

describe("the shop", () => {
  test("restocks", () => shop.restock(7));
  test("sells one", async () => {
    await shop.sell(7);
    expect(await redis.get("stock:7")).toBe("4");
  });
  test("contends with a worker", contendWithWorker);
  test("outlives a lease", outliveLease);
  test("leaves a lock to the tear-down", () => shop.lock(6));
});
