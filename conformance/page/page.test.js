import assert from "node:assert/strict";
import { test } from "node:test";

import { audit } from "./rig.js";
import * as stories from "./stories.js";
import {
  DESKTOP,
  PHONE,
  assertFits,
  assertHas,
  assertMarksApart,
  assertMeet,
  boxes,
  browser,
  follow,
  measureContrast,
  open,
  page,
  texts,
} from "./tab.js";

const overrun = await audit(stories.overrun);
const crowd = audit(stories.crowd);

test("a finding has its sentence, commands, fix, test and cause", async () => {
  await open(overrun);
  const card = page.locator(".finding").first();
  assert.deepEqual(await texts(page, "h1"), ["✕The audit failed"]);
  const sentence = overrun.terminal.split("\n")[1].trim();
  await assertHas(card, "Two holders at once", "violation", "double-hold", sentence);
  await assertHas(card.locator(".fix"), "Take a lease longer than the work", "PEXPIRE");
  assert.deepEqual(await texts(card, "dd"), ["OrderTest.chargesOnce", "YARD.CLOCK ADVANCE 3500"]);
  assert.deepEqual(await texts(card, ".time"), ["+0.000 s", "+3.000 s", "+3.500 s", "+7.000 s"]);
  await assertHas(card.locator("tr.moment"), "worker-1", "DELEX lock:order:42 IFEQ f3a9 → 0");
});

test("the overlap runs from the second grant to the late release, on the first screen", async () => {
  await open(overrun);
  const card = page.locator(".finding").first();
  assert.deepEqual(await texts(card, ".lane bdi"), ["worker-1", "worker-2"]);
  assert.deepEqual(await texts(card, ".bands strong"), ["⚠ Both hold the lock for 3.5 s"]);
  assert.deepEqual(await texts(card, ".lease"), ["lease of 3 s", "lease of 5 s"]);
  const [first, believed, second] = await boxes(card, ".bar");
  const [[band], [lease]] = [await boxes(card, ".overlap"), await boxes(card, ".lease")];
  assertMeet(lease.right, first.right);
  assertMeet(believed.left, first.right);
  assertMeet(band.left, second.left);
  assertMeet(band.right, believed.right);
  assert.ok(band.width > 200 && band.bottom < DESKTOP.height);
});

test("the keyboard leads from a finding to its moment, and back", async () => {
  await open(overrun);
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  for (let press = 0; press < 5; press++) await page.keyboard.press("Tab");
  assert.match(await focused(), /^See this moment/);
  await page.keyboard.press("Enter");
  await page.locator(".lock .moment.late .sign").waitFor();
  assert.match(await focused(), /^Timeline of lock:order:42/);
  await page.keyboard.press("Shift+Tab");
  await page.keyboard.press("Enter");
  await page.locator("#findings").waitFor();
  assert.match(await focused(), /^See this moment/);
});

test("words stand out from their ground in light and in dark, on a phone", async () => {
  await open(overrun, PHONE);
  const grounds = [];
  for (const colorScheme of ["light", "dark"]) {
    await page.emulateMedia({ colorScheme });
    const { ground, faint } = await page.evaluate(measureContrast);
    assert.deepEqual(faint, []);
    grounds.push(ground);
  }
  assert.ok(grounds[0] > 0.8 && grounds[1] < 0.1);
  await assertFits();
  const [label] = await boxes(page, ".bands strong");
  assert.ok(label.left >= 0 && label.right <= PHONE.width);
});

test("where scripts may not run, the page is the terminal's report", async () => {
  const plain = await browser.newPage({ javaScriptEnabled: false });
  await plain.goto(overrun.url);
  assert.equal((await plain.locator("body").innerText()).trim(), overrun.terminal.trim());
});

test("a correct run has no findings, but its times, waiters, renewals and unplaced keys", async () => {
  await open(await audit(stories.correct));
  assert.deepEqual(await texts(page, "h1, .finding"), ["✓No findings"]);
  await assertHas(page.locator("#locks tbody"), "4 s at most", "90%", "⚠ 300 ms left");
  await assertHas(page.locator("#unplaced"), "order:*", "order:1", "--audit-keys");
  const view = await follow("lock:job");
  const [ada, bob] = await view.locator(".lane").all();
  assert.deepEqual(await texts(ada, ".sign"), ["▶", "↻", "■"]);
  assert.deepEqual(await texts(bob, ".refused"), ["○", "×4○"]);
  assert.equal(await view.locator(".overlap").count(), 0);
});

test("a run with no lock says so, and doubts the address only if no command named a key", async () => {
  await open(await audit(stories.script("ada> PING")));
  await assertHas(page.locator("header"), "No lock was seen", "FAILED", "$REDIS_URL");
  await open(await audit(stories.noLock));
  await assertHas(page.locator("header"), "No lock was seen", "FAILED", "--audit-keys GLOB");
  assert.doesNotMatch(await page.locator("header").innerText(), /REDIS_URL|another Redis/);
  assert.equal(await page.locator("section").count(), 0);
});

test("hazards come before an expected finding, which opens on request", async () => {
  await open(await audit(stories.hazards, "--audit-allow", "leaked-lock"));
  assert.deepEqual(await texts(page, "[open] .tag:not(.kind)"), ["no-expiry", "racy-release"]);
  const risks = ["⚠ A crash here locks it for ever", "⚠ The lease may end here"];
  assert.deepEqual(await texts(page, ".risk-label"), risks);
  await assertHas(page.locator("#warnings"), "leaked-lock matched no finding");
  const expected = page.locator(".finding").last();
  await assertHas(expected, "blind-release", "expected");
  await expected.locator("summary").press("Enter");
  await assertHas(expected.locator("tr.moment"), "DEL lock:mail");
});

test("steps stay apart within one millisecond and across a year", async () => {
  await open(await audit(stories.frozenThenAYear));
  const view = await follow("See this moment");
  assert.deepEqual(await texts(view, ".gap"), ["0 ms", "365 d", "0 ms", "1 ms"]);
  assert.deepEqual(await texts(view.locator(".lane").last(), ".sign"), ["✂", "○", "▶"]);
  assert.equal((await texts(view, ".time")).at(-1), "+365 d 00:00:00.001");
  for (const viewport of [DESKTOP, PHONE]) {
    await page.setViewportSize(viewport);
    await assertMarksApart(view);
    assert.ok((await boxes(view, ".overlap"))[0].width > 30);
    await assertFits();
  }
});

test("a Redlock holder has one lane, whatever its nodes", async () => {
  await open(await audit(stories.redlockRestart, "--nodes", "3"));
  const card = page.locator(".finding").first();
  assert.deepEqual(await texts(card, ".lane bdi"), ["ada", "bob"]);
  await assertHas(card, "↯ YARD.NODE KILL 1", "Both hold the lock", "node 2");
});

test("every finding and timeline of a muddled run is drawn, with nothing misplaced", async () => {
  await open(await audit(stories.muddle, "--nodes", "3"));
  const { views, broken } = await page.evaluate(visitEveryView);
  assert.ok(views > 25, `only ${views} views`);
  assert.deepEqual(broken, []);
});

test("every rule's example has a headline, and a picture with each of its steps", async () => {
  assert.ok(Object.keys(stories.RULES).length >= 22);
  for (const [rule, story] of Object.entries(stories.RULES)) {
    await open(await audit(story));
    const card = page.locator(`:is(.finding, article):has(.tag:text-is("${rule}"))`).first();
    assert.deepEqual((await page.evaluate(visitEveryView)).broken, [], rule);
    assert.match((await texts(card, "h2, h3"))[0], /^[A-Z]/, rule);
    const drawn = (await texts(card, ".plot .figure")).flatMap((figures) => {
      const [first, last = first] = figures.split("–").map(Number);
      return Array.from({ length: last - first + 1 }, (_, index) => first + index);
    });
    const listed = (await texts(card, ".steps .figure")).map(Number);
    assert.deepEqual(new Set(drawn), new Set(listed), rule);
  }
});

/** In the browser: opens all that there is, and gives the views where a value went astray. */
async function visitEveryView() {
  const next = (target, event) => new Promise((done) => target.addEventListener(event, done));
  for (let more; (more = document.querySelector(".more:not([hidden])"));) more.click();
  const closed = [...document.querySelectorAll(":is(.finding, .advice > details):not([open])")];
  closed.forEach((card) => (card.open = true));
  await Promise.all(closed.map((card) => next(card, "toggle")));

  const isBroken = (view) =>
    /NaN|undefined|Infinity|\[object/.test(view.innerHTML) ||
    view.querySelector(".track > :not([style*=left])");
  const broken = isBroken(document.body) ? ["the report"] : [];
  const links = [...document.querySelectorAll("a:not(.drew)")].map((link) => link.hash);
  for (const hash of new Set(links)) {
    location.hash = hash;
    await next(window, "hashchange");
    const view = document.querySelector(".lock");
    const lacksMoment = !hash.startsWith("#lock") && !view.querySelector(".mark.moment");
    if (isBroken(view) || lacksMoment) broken.push(hash);
  }
  return { views: new Set(links).size, broken };
}

test("names stay text, whatever they hold", async () => {
  const { MARKUP } = stories;
  await open(await audit(stories.hostileNames), PHONE);
  const key = `lock:${MARKUP}\\u{202e}\\x00\\r\\n שלום\\xff`;
  assert.equal((await texts(page, "h2 code"))[0], key);
  await assertHas(page.locator("#unplaced"), `order:${MARKUP}`);
  await assertFits();
  const view = await follow("See this moment");
  assert.deepEqual(await texts(view, "h2 code"), [key, `test ${MARKUP} \\u{202e}`]);
  assert.equal((await texts(view, ".lane bdi"))[0], MARKUP);
  assert.equal((await texts(view, ".bar"))[0], `holds it as ${MARKUP}`);
  await assertFits();
  assert.equal(await page.locator("img").count(), 0);
  assert.doesNotMatch(await page.locator("body").textContent(), /[\p{Cc}\p{Bidi_Control}]/u);
});

test("of over 100,000 events, a screenful is drawn and all are in reach", async () => {
  await open(await crowd);
  await assertHas(page.locator("#dropped"), "older events left off the timelines");
  await assertHas(page.locator(".finding").first(), "Both hold the lock");
  const timelines = Number(
    /of ([\d,]+)/.exec(await page.getByRole("status").innerText())[1].replace(",", ""),
  );
  await page.getByRole("button", { name: "Show more" }).press("Enter");
  assert.equal(await page.locator("#locks tbody tr").count(), 40);
  await page.getByLabel("Key or test").fill("ORDER:59996");
  assert.deepEqual(await texts(page, "#locks th > a"), ["lock:order:59996"]);

  const view = await follow("See this moment");
  const status = () => view.getByRole("status").innerText();
  const steps = Number((await status()).split(" of ")[1].replace(",", ""));
  assert.ok(steps + 2 * (timelines - 1) > 100_000);
  await assertHas(view, "×2,999", "Both hold the lock");
  await assertMarksApart(view);
  await view.getByRole("slider").press("Home");
  await view.getByRole("button", { name: "Later" }).press("Enter");
  assert.match(await status(), /^Steps 14 to 27 /);
  assert.equal(await view.locator(".overlap").count(), 0);
  await view.getByRole("button", { name: "Next overlap" }).press("Enter");
  assert.equal(await view.locator(".overlap").count(), 1);
  assert.ok((await page.locator("*").count()) < 2000);
});
