import assert from "node:assert/strict";
import { test } from "node:test";
import { Redis } from "ioredis";
import { sell } from "./shop.mjs";

test("sells one", async (context) => {
  const redis = new Redis(process.env.REDIS_URL);
  context.after(() => redis.disconnect());
  await redis.set("stock:7", 5);
  await sell(redis, 7);
  assert.equal(await redis.get("stock:7"), "4");
});
