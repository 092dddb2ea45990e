import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connectControls, connectIoredis, ON_LOCKYARD, PATIENCE_MS } from "./clients.js";

/**
 * Declares a test, whose name starts with its library's. It starts on an empty server, and must
 * leave it answering and the auditor content. `body` gets an ioredis client, the test's context,
 * and a `yard` whose `send` takes lockyard's own commands and does nothing on Redis.
 */
export function story(name, body, topology = "standalone") {
  test(name, { timeout: PATIENCE_MS }, async (context) => {
    const controls = connectControls(topology);
    context.after(() => controls.disconnect());
    await (ON_LOCKYARD ? controls.call("YARD.RESET", name) : controls.flushall());
    const redis = connectIoredis(topology);
    context.after(() => redis.disconnect());
    await body(redis, context, { send: (...words) => ON_LOCKYARD && controls.call(...words) });
    await (ON_LOCKYARD ? controls.call("YARD.AUDIT", "CHECK") : controls.ping());
  });
}

export async function eventually(condition) {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `still not so after ${PATIENCE_MS} ms`);
    await sleep(10);
  }
}
