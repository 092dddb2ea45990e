import assert from "node:assert/strict";
import { after, afterEach, before, test } from "node:test";

import { audit, launchBrowser } from "./rig.js";
import * as stories from "./stories.js";

const [DESKTOP, PHONE] = [
  { width: 1200, height: 800 },
  { width: 360, height: 740 },
];

// One tab serves all tests, since starting one costs more than most of them do.
let browser, page, overrun, crowd;
const surprises = [];

before(async () => {
  [browser, overrun] = await Promise.all([launchBrowser(), audit(stories.overrun)]);
  crowd = audit(stories.crowd);
  page = await browser.newPage({ offline: true });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => surprises.push(error.stack));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));
});
afterEach(() => assert.deepEqual(surprises.splice(0), [], "an error, a dialog or a request"));
after(() => browser.close());

async function open({ url }, viewport = DESKTOP) {
  await page.setViewportSize(viewport);
  await page.goto(url);
  await page.locator("h1").waitFor();
}

const texts = (within, selector) => within.locator(selector).allTextContents();

const boxes = (within, selector) =>
  within
    .locator(selector)
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));

/** Follows the first such link, and gives the lock's view. */
async function follow(name) {
  await page.getByRole("link", { name }).first().click();
  await page.locator(".lock").waitFor();
  return page.locator(".lock");
}

async function assertHas(locator, ...parts) {
  const text = await locator.innerText();
  for (const part of parts) assert.ok(text.includes(part), `${part} is not in:\n${text}`);
}

async function assertFits() {
  const widths = await page.evaluate(() => [document.documentElement.scrollWidth, innerWidth]);
  assert.equal(widths[0], widths[1]);
}

async function assertMarksApart(view) {
  const signs = (await boxes(view, ".mark:not(.robbed) .sign")).sort((a, b) => a.left - b.left);
  signs.slice(1).forEach((sign, index) => assert.ok(sign.left >= signs[index].right));
}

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
  const meet = (a, b) => assert.ok(Math.abs(a - b) < 1, `${a} is not ${b}`);
  meet(lease.right, first.right);
  meet(believed.left, first.right);
  meet(band.left, second.left);
  meet(band.right, believed.right);
  assert.ok(band.width > 200 && band.bottom < DESKTOP.height);
});

test("the keyboard leads from a finding to its moment, and back", async () => {
  await open(overrun);
  const focused = () => page.evaluate(() => document.activeElement.textContent);
  for (let press = 0; press < 4; press++) await page.keyboard.press("Tab");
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

/** In the browser: the page's luminance, and the texts below WCAG's contrast of 4.5. */
function measureContrast() {
  const luminance = (color) => {
    const linear = (byte) => (byte <= 10 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    const [red, green, blue] = color
      .match(/[\d.]+/g)
      .map(Number)
      .map(linear);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const ground = (part) => {
    const color = getComputedStyle(part).backgroundColor;
    return color.startsWith("rgba") ? ground(part.parentElement) : luminance(color);
  };
  const isFaint = (part) => {
    const pair = [luminance(getComputedStyle(part).color), ground(part)];
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
  };
  const faint = [...document.body.querySelectorAll("*")].filter(isFaint);
  return { ground: ground(document.body), faint: faint.map((part) => part.outerHTML) };
}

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

test("a run with no lock says so", async () => {
  await open(await audit(stories.noLock));
  await assertHas(page.locator("header"), "No lock was seen", "FAILED", "$REDIS_URL");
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

/** In the browser: opens all that there is, and gives the views where a value went astray. */
async function visitEveryView() {
  const next = (target, event) => new Promise((done) => target.addEventListener(event, done));
  for (let more; (more = document.querySelector(".more:not([hidden])"));) more.click();
  const closed = [...document.querySelectorAll(".finding:not([open])")];
  closed.forEach((card) => (card.open = true));
  await Promise.all(closed.map((card) => next(card, "toggle")));

  const isBroken = (view) =>
    /NaN|undefined|Infinity|\[object/.test(view.innerHTML) ||
    view.querySelector(".track > :not([style*=left])");
  const broken = isBroken(document.body) ? ["the report"] : [];
  const links = [...document.querySelectorAll("a")];
  for (const { hash } of links) {
    location.hash = hash;
    await next(window, "hashchange");
    const view = document.querySelector(".lock");
    const lacksMoment = hash.startsWith("#finding") && !view.querySelector(".mark.moment");
    if (isBroken(view) || lacksMoment) broken.push(hash);
  }
  return { views: links.length, broken };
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
  assert.deepEqual(await texts(page, "#locks a"), ["lock:order:59996"]);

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
