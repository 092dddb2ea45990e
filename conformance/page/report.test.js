// The verdict, the advice, and the ways from one part of the report to another.

import assert from "node:assert/strict";
import { test } from "node:test";

import { audit } from "./rig.js";
import * as stories from "./stories.js";
import { PHONE, assertFits, assertHas, follow, open, page, texts } from "./tab.js";

const thenFailing = (story) =>
  async function failing(connect) {
    await story(connect);
    return 3;
  };

const focused = () => page.evaluate(() => document.activeElement.textContent);
const clipboard = () => page.evaluate(() => navigator.clipboard.readText());

/** Thirty findings, which is more than one batch, each on a pattern of its own. */
const thirtyFindings = stories.script(
  Array.from({ length: 30 }, (_, index) => `lock${":x".repeat(index + 1)}`)
    .map((key) => `ada> SET ${key} $A NX PX 3000\nada> DEL ${key}`)
    .join("\n"),
);

test("the page is not green under a command that failed", async () => {
  const colour = () =>
    page.locator(".verdict").evaluate((sign) => getComputedStyle(sign).backgroundColor);
  await open(await audit(thenFailing(stories.overrun)));
  assert.deepEqual(await texts(page, "h1"), ["✕The command and the audit failed"]);
  const red = await colour();
  await open(await audit(thenFailing(stories.correct)));
  assert.deepEqual(await texts(page, "h1"), ["✕The command failed"]);
  assert.equal(await page.title(), "The command failed – lockyard");
  assert.equal(await colour(), red);
  await assertHas(page.locator("header dl"), "ended with status 3");
});

test("the verdict gives the traffic, what was refused and what was not audited", async () => {
  async function partlyAudited(connect) {
    await stories.correct(connect);
    await assert.rejects(connect("cy").call("MIGRATE", "host", 1, "key", 0, 1), /support/);
  }
  await open(await audit(partlyAudited), PHONE);
  const names = ["Command", "Traffic", "Refused as unsupported", "Not audited"];
  assert.deepEqual(await texts(page, "header dt"), names);
  const [command, traffic, refused, unaudited] = await texts(page, "header dd");
  assert.equal(command, "ended with status 0");
  assert.match(traffic, /^\d\d commands, 11 on keys or channels$/);
  assert.match(refused, /^migrate \(1 time\)$/i);
  assert.equal(unaudited, "order:*");
  await assertFits();
});

test("advice stands apart, in its rank, with the flag that settles it", async () => {
  await open(await audit(stories.onlyAdvice));
  assert.deepEqual(await texts(page, "h1, .finding, .timeline"), ["✓No findings"]);
  assert.deepEqual(await texts(page, "#advice h3 code"), ["lock:mail", "order:7"]);
  const flags = ["--audit-allow 'odd-lease=lock:mail'", "--audit-keys 'order:*'"];
  assert.deepEqual(await texts(page, ".settle pre"), flags);

  const withNoTimeline = page.locator("#advice article").last();
  await withNoTimeline.getByRole("button", { name: "Copy" }).click();
  assert.equal(await clipboard(), flags[1]);
  await withNoTimeline.getByText("Steps and fix").click();
  await assertHas(withNoTimeline.locator("tr.moment"), "DEL order:7");
  assert.equal(await withNoTimeline.getByRole("link").count(), 0);

  await page.getByRole("link", { name: "advice: odd-lease" }).click();
  await assertHas(await follow("See this moment"), "Timeline of lock:mail", "wrong unit");
});

test("much advice is shown five at a time, and advice that fails the run says so", async () => {
  const lines = Array.from({ length: 7 }, (_, index) => `lock${":x".repeat(index + 1)}`).map(
    (key) => `ada> SET ${key} $A NX EX 30000\nada> DELEX ${key} IFEQ $A`,
  );
  await open(await audit(stories.script(lines.join("\n")), "--audit-fail-on", "advice"));
  assert.deepEqual(await texts(page, "h1"), ["✕The audit failed"]);
  assert.equal(await page.locator('article .tag:text-is("fails the run")').count(), 5);
  assert.deepEqual(await texts(page, "#advice .more"), ["Show more (2 left)"]);
});

test("every key of a folded finding is marked, and links to it", async () => {
  await open(await audit(stories.blindInThreeTests));
  const marked = ["lock:order:3", "lock:order:30"];
  assert.deepEqual(await texts(page, "#locks th:has(.drew) > a"), marked);
  await assertHas(await follow("lock:order:30"), "⚠ blind-release");
  await page.locator(".lock .drew").click();
  await page.locator("#findings").waitFor();
  assert.match(await focused(), /^Released with no owner check lock:order:3/);
});

test("a whole name picks out one test or key, and a pattern finds its keys", async () => {
  await open(await audit(stories.blindInThreeTests));
  const orders = ["lock:order:3", "lock:order:30", "lock:order:31"];
  for (const [typed, keys] of [
    ["test_3", ["lock:order:3"]],
    ["lock:order:3", ["lock:order:3"]],
    ["test_31", ["lock:order:31", "lock:mail"]],
    [(await texts(page, "#patterns td code"))[0], orders],
    ["lock:order:*", orders],
    ["ORDER:3", orders],
    ["test_3*", [...orders, "lock:mail"]],
    ["lock:(.+", []],
  ]) {
    await page.getByLabel("Key or test").fill(typed);
    assert.deepEqual(await texts(page, "#locks th > a"), keys, typed);
  }
});

test("Back finds the finding again after a reload, in whichever batch it is", async () => {
  const { url } = await audit(thirtyFindings);
  const ways = [() => page.getByRole("link", { name: "Back" }).click(), () => page.goBack()];
  for (const goBack of ways) {
    await open({ url });
    await page.evaluate(() => (location.hash = "#finding=28"));
    await page.locator(".lock").waitFor();
    await page.reload();
    await page.locator(".lock").waitFor();
    await goBack();
    await page.locator("#findings").waitFor();
    const { hash, top } = await page.evaluate(() => ({
      hash: document.activeElement.hash,
      top: document.activeElement.getBoundingClientRect().top,
    }));
    assert.equal(hash, "#finding=28");
    assert.ok(top >= 0 && top < page.viewportSize().height, `it is at ${top}`);
  }
});

test("a fix is copied whole, or selected where there is no clipboard", async () => {
  await open(await audit(stories.overrun));
  const fix = page.locator(".fix .copyable").first();
  const [command] = await texts(fix, "pre");
  assert.match(command, /^EVAL .*PEXPIRE/);
  await fix.getByRole("button").click();
  await fix.getByText("Copied").waitFor();
  assert.equal(await clipboard(), command);
  await page.evaluate(() => delete Navigator.prototype.clipboard);
  await fix.getByRole("button").click();
  assert.equal(await page.evaluate(() => String(getSelection())), command);
});
