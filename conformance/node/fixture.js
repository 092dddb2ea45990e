import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectIoredis, PATIENCE_MS } from "./clients.js";

/**
 * Declares a test, whose name starts with its library's. It starts on an empty server, and must
 * leave it answering. `body` gets an ioredis client and the test's context.
 */
export function story(name, body, topology = "standalone") {
  test(name, { timeout: PATIENCE_MS }, async (context) => {
    const redis = connectIoredis(topology);
    context.after(() => redis.disconnect());
    await redis.flushall();
    await body(redis, context);
    await redis.ping();
  });
}

export async function eventually(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `still not so after ${PATIENCE_MS} ms`);
    await sleep(10);
  }
}
