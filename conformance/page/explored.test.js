// What `lockyard explore` adds to the page.

import assert from "node:assert/strict";
import { test } from "node:test";

import { explore } from "./rig.js";
import { PHONE, assertFits, assertHas, open, page, texts } from "./tab.js";

/** It never looks at whether it got the lock. */
const SELLER = `
  const redis = new (require("ioredis").Redis)(process.env.REDIS_URL);
  const token = crypto.randomUUID();
  (async () => {
    await redis.set("lock:<b>stock:7", token, "NX", "PX", 60000);
    await redis.set("stock:7", ((await redis.get("stock:7")) ?? 5) - 1);
    await redis.call("DELEX", "lock:<b>stock:7", "IFEQ", token);
  })().finally(() => redis.disconnect());`;

test("the table of mishaps leads to each finding, which says how to replay it", async () => {
  await open(await explore(SELLER, "--mishaps", "rival,takeover,cold-scripts"), PHONE);
  const table = page.locator("#explored");
  const headings = ["Lock", "rival", "takeover", "cold-scripts"];
  assert.deepEqual(await texts(table, "th"), [...headings, "lock:<b>stock:7"]);
  assert.deepEqual(await texts(table, "td"), ["✕ failed", "✓ survived", "–"]);
  await assertFits();
  await table.getByRole("link", { name: "failed" }).click();
  await page.locator(".finding summary:focus").waitFor();
  const parts = ["the rival", "lockyard run --replay 'rival:lock:<b>stock:7#1'", "As a test"];
  await assertHas(page.locator(".finding"), ...parts);
});
