import assert from "node:assert/strict";
import { test } from "node:test";
import { Redis } from "ioredis";
import Redlock from "redlock";

/** A client of a yard that is this test's alone, with the clock stopped. */
async function newYard(context) {
  const name = `${context.filePath}: ${context.fullName}`;
  const shared = new Redis(process.env.REDIS_URL);
  const [address] = await shared.call("YARD.NEW", name);
  const redis = new Redis(`redis://${address}`);
  context.after(async () => {
    try {
      await redis.call("YARD.AUDIT", "CHECK");
    } finally {
      redis.disconnect();
      await shared.call("YARD.DROP", name);
      shared.disconnect();
    }
  });
  await redis.call("YARD.CLOCK", "FREEZE");
  return redis;
}

test("a slow holder cannot release its successor", async (context) => {
  const redis = await newYard(context);
  // The code under test. Redlock times the lease on its own clock too, so it is a long one.
  const acquire = () => new Redlock([redis], { retryCount: 0 }).lock("lock:invoice", 60_000);

  await redis.call("YARD.AUDIT", "EXPECT", "lease-overrun");
  await redis.call("YARD.AUDIT", "EXPECT", "double-hold");
  const slow = await acquire();
  await redis.call("YARD.CLOCK", "ADVANCE", 59_999);
  await assert.rejects(acquire(), Redlock.LockError);
  await redis.call("YARD.CLOCK", "ADVANCE", 1);
  const successor = await acquire();

  await assert.rejects(slow.unlock(), Redlock.LockError);
  await successor.unlock();
});
