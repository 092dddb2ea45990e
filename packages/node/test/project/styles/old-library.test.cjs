const { after, test } = require("node:test");
const { withLock } = require("old/styles/old-library.cjs");
const { redis, sellThrough } = require("../built/stories.js");

after(() => redis.disconnect());

test("sells one", async () => {
  await redis.set("stock:3", 5);
  await sellThrough(withLock);
});
