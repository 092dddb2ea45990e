import assert from "node:assert/strict";
import { test } from "node:test";
import { Redis } from "ioredis";

test("it takes, extends and releases", async (context) => {
  // WAIT occupies the connection, so this one is not shared.
  const redis = new Redis(process.env.REDIS_URL);
  context.after(() => redis.disconnect());

  const fence = await redis.call("LOCK.ACQUIRE", "payroll", 60_000, "WAIT", 5000);
  assert.notEqual(fence, null, "not had in 5 s");
  try {
    // Do the work here, and send the fence with each write.
    assert.equal(await redis.call("LOCK.EXTEND", "payroll", fence, 60_000), 1);
  } finally {
    assert.equal(await redis.call("LOCK.RELEASE", "payroll", fence), 1);
  }
});
