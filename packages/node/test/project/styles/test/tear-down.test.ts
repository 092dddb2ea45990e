import { beforeAll, test } from "vitest";
import { redis, shop } from "../../src/stories.js";

const withFixture = test.extend<{ last: void }>({
  // eslint-disable-next-line no-empty-pattern
  last: [({}, use) => use().then(() => redis.flushdb().then(() => redis.quit())), { scope: "worker", auto: true }],
});

// What it returns runs after every afterAll.
beforeAll(async () => {
  const token = await shop.lock(1);
  return () => shop.unlock(1, token);
});

withFixture("has a fixture that outlives the file", () => shop.restock(3));
