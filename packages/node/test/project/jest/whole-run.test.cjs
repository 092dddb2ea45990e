const { afterAll, test } = require("@jest/globals");
const { redis, shop } = require("../built/stories.js");

afterAll(() => redis.disconnect());

test.concurrent("sells beside another test", async () => {
  await shop.restock(1);
  await shop.sell(1);
});
test.concurrent("restocks beside another test", () => shop.restock(2));
