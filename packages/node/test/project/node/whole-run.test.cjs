require("lockyard/node-test");
const { after, describe, test } = require("node:test");
const { redis, shop } = require("../built/stories.js");

after(() => redis.disconnect());

describe("at once", { concurrency: true }, () => {
  test("sells beside another test", async () => {
    await shop.restock(1);
    await shop.sell(1);
  });
  test("restocks beside another test", () => shop.restock(2));
});
