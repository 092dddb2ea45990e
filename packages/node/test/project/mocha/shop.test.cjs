const assert = require("node:assert/strict");
const { after, afterEach, beforeEach, describe, it } = require("mocha");
const { contendWithWorker, outliveLease, redis, shop } = require("../built/stories.js");

beforeEach(() => redis.set("stock:7", 5));
afterEach(() => redis.del("lock:stock:6"));
after(() => redis.disconnect());

describe("the shop", () => {
  it("restocks", () => shop.restock(7));
  it("sells one", async () => {
    await shop.sell(7);
    assert.equal(await redis.get("stock:7"), "4");
  });
  it("contends with a worker", contendWithWorker);
  it("outlives a lease", outliveLease);
  it("leaves a lock to the tear-down", () => shop.lock(6));
});
