// For a target with no `async`, which `tsc` then turns into generators.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { redis, shop } from "../src/stories.js";

after(() => redis.flushdb().then(() => redis.quit()));

test("seeds, asserts and seeds again", async () => {
  await redis.set("stock:1", 5);
  await shop.restock(1);
  assert.equal(await redis.get("stock:1"), "6");
  await redis.set("stock:1", 9);
  await shop.restock(1);
});

test("sells one", async () => {
  await shop.sell(1);
});
