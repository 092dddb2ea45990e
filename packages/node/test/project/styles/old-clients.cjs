const { randomUUID } = require("node:crypto");
const { test } = require("@jest/globals");
const Redis = require("@old/ioredis");
const { createClient } = require("@old/redis");

test("ioredis 4", async () => {
  const redis = new Redis();
  await redis.set("lock:new", randomUUID(), "PX", 60_000, "NX");
  await Promise.all([redis.del("lock:new"), redis.quit()]);
});

test("node-redis 3", (done) => {
  const redis = createClient();
  redis.set("lock:old", randomUUID(), "PX", 60_000, "NX", () => redis.del("lock:old", () => redis.quit(done)));
});
