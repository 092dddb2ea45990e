import { afterAll, test } from "vitest";
import { redis, shop } from "../src/stories.js";

afterAll(() => redis.disconnect());

test.concurrent("sells beside another test", async () => {
  await shop.restock(1);
  await shop.sell(1);
});
test.concurrent("restocks beside another test", () => shop.restock(2));
