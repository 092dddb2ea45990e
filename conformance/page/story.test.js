// What the picture of a finding says.

import assert from "node:assert/strict";
import { test } from "node:test";

import { audit } from "./rig.js";
import * as stories from "./stories.js";
import {
  DESKTOP,
  PHONE,
  assertFits,
  assertHas,
  assertMeet,
  boxes,
  follow,
  measureContrast,
  open,
  overflowing,
  page,
  texts,
} from "./tab.js";

const { RULES } = stories;
const GUARD = ["--audit-guard", "lock:stock:{id}=stock:{id}"];

async function cardOf(rule, story, ...options) {
  await open(await audit(story, ...options));
  return page.locator(`.finding:has(.tag:text-is("${rule}"))`).first();
}

/** A line for each lane: its client, its key and its signs. */
const lanesOf = (card) =>
  card.locator(".owner .lane").evaluateAll((lanes) =>
    lanes.map((lane) => {
      const parts = [
        lane.parentElement.querySelector("bdi"),
        ...lane.querySelectorAll(".key, .sign"),
      ];
      return parts.map((part) => part.textContent).join(" ");
    }),
  );

/** Each band runs between the two steps with these numbers. */
async function assertBands(card, ...expected) {
  const labels = expected.map(([words]) => `⚠ ${words}`);
  assert.deepEqual(await texts(card, ".bands strong"), labels);
  const middle = async (figure) => {
    const [{ left, right }] = await boxes(card, `.plot .figure:text-is("${figure}")`);
    return (left + right) / 2;
  };
  for (const [index, band] of (await boxes(card, ".band.risk")).entries()) {
    assertMeet(band.left, await middle(expected[index][1]));
    assertMeet(band.right, await middle(expected[index][2]));
  }
}

test("a script reads as take, renew or release", async () => {
  const card = await cardOf("lease-overrun", stories.byScripts);
  assert.deepEqual(await texts(card, ".verb"), ["take", "renew", "lease ends", "release"]);
  const intents = await texts(card, 'tr:has-text("EVALSHA") .intent');
  assert.deepEqual(intents, ["take", "renew", "release"]);
});

test("a long story shows its renewals, its cut and its cause", async () => {
  const card = await cardOf("double-hold", stories.renewedThenStalled);
  assert.deepEqual(await texts(card, ".renewals, .cut"), ["20 renewals", "39 steps cut"]);
  assert.deepEqual(await texts(card, ".cause"), ["↯ YARD.CLOCK ADVANCE 3500"]);
  const [[hold], [renewals], [lease]] = await Promise.all(
    [".held", ".renewals", ".lease"].map((part) => boxes(card, part)),
  );
  assertMeet(renewals.left, hold.left);
  assertMeet(lease.left, renewals.right);
  assertMeet(lease.right, hold.right);
  const [[words], [renewal]] = [
    await boxes(card, ".held div"),
    await boxes(card, ".renewed .sign"),
  ];
  assert.ok(words.left >= renewal.right, "the renewal covers the bar's words");
});

test("a timeline says how many clock moves it leaves off", async () => {
  await open(await audit(stories.manyClockMoves));
  const view = await follow("lock:job");
  assert.deepEqual(await texts(view, ".omitted"), [
    "Clock moves and faults left off this timeline: 36.",
  ]);
});

test("two clients that both saw the lock free are drawn reading it", async () => {
  const card = await cardOf("double-hold", stories.bothSawItFree);
  assert.deepEqual(await texts(card, ".lane:has(.read) bdi"), ["ada", "bob"]);
  assert.deepEqual(await texts(card, ".plot .read .figure"), ["1", "2"]);
  const view = await follow("See this moment");
  assert.deepEqual(await texts(view, "tr.read bdi"), ["ada", "bob"]);
});

test("opposite orders are drawn side by side, with a lane for each client's lock", async () => {
  const card = await cardOf("lock-order", RULES["lock-order"]);
  assert.deepEqual(await lanesOf(card), [
    "a lock:wallet:1 ▶ ■",
    "a lock:item:2 ▶ ■",
    "b lock:wallet:1 ▶ ■",
    "b lock:item:2 ▶ ■",
  ]);
  await assertBands(card, ["One order", 1, 2], ["The opposite order", 3, 4]);
  await page.setViewportSize(PHONE);
  const [one, other] = await boxes(card, ".bands strong");
  assert.ok(one.right <= other.left);
  await assertFits();
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    assert.deepEqual((await page.evaluate(measureContrast)).faint, []);
  }
  await assertHas(await follow("Timeline of lock:item:2"), "DELEX lock:item:2");
});

test("holds whose releases have left the history are not drawn as still held", async () => {
  const card = await cardOf("lock-order", stories.ordersFarApart);
  await assertBands(card, ["One order", 1, 2], ["The opposite order", 3, 4]);
  await assertHas(card.locator(".omitted"), "Older steps have left the history");
  const [early, late] = await card.locator(".owner").all();
  const ends = (await boxes(early, ".bar")).map((bar) => bar.right);
  const starts = (await boxes(late, ".bar")).map((bar) => bar.left);
  assert.ok(Math.max(...ends) < Math.min(...starts));
});

test("in a deadlock, each client holds one lock and waits for the other", async () => {
  const bars = async (card) =>
    Promise.all((await card.locator(".owner").all()).map((owner) => texts(owner, ".bar")));
  const expected = [
    ["holds it as 9f3c1a7be2d04c68", "waits for it"],
    ["waits for it", "holds it as 41d7e0b95a8c3f26"],
  ];
  const card = await cardOf("deadlock", RULES.deadlock);
  assert.deepEqual(await bars(card), expected);
  await assertBands(card, ["Both wait", 4, 5]);
  assert.deepEqual(await bars(await cardOf("deadlock", stories.pooledDeadlock)), expected);
});

test("data is drawn under the client that touched it, whoever held the lock", async () => {
  let card = await cardOf("lost-update", RULES["lost-update"]);
  assert.deepEqual(await lanesOf(card), ["a lock:stock:7 ▶ ■", "a stock:7 R W", "b stock:7 R W"]);
  await assertBands(card, ["The second write undoes the first", 4, 5]);

  card = await cardOf("ignored-refusal", RULES["ignored-refusal"]);
  const lanes = ["a lock:stock:7 ▶ ■", "b lock:stock:7 ○ ?", "b stock:7 R W"];
  assert.deepEqual(await lanesOf(card), lanes);
  await assertBands(card, ["Refused, and the work goes on", 2, 4]);

  card = await cardOf("unguarded-write", RULES["unguarded-write"], ...GUARD);
  await assertBands(card, ["Another client can write here", 2, 4]);
  const [hold, update] = await boxes(card, ".bar");
  assert.ok(hold.left < update.left && hold.right < update.right);
});

test("long names that differ only at the end, or in the middle, look different", async () => {
  const { LONG_NAME, longNames, script } = stories;
  const card = await cardOf("double-hold", longNames);
  for (const viewport of [DESKTOP, PHONE]) {
    await page.setViewportSize(viewport);
    assert.deepEqual(await texts(card, ".lane bdi"), [`${LONG_NAME}17`, `${LONG_NAME}18`]);
    assert.deepEqual(await overflowing(card, ".who bdi, .client, .client bdi"), []);
    await assertFits();
  }
  const [one, other] = [1, 2].map((digit) => `${LONG_NAME}${digit}${LONG_NAME}`);
  const theft = script(`${one}> SET lock:7 $A NX PX 9000\n${other}> SET lock:7 $B NX PX 9000
    ${other}> DEL lock:7\n${one}> DELEX lock:7 IFEQ $A`);
  assert.deepEqual(await texts(await cardOf("stolen-release", theft), ".lane bdi"), [
    "checkout-service…-thread-1checkout…1-pool-2-thread-",
    "checkout-service…-thread-2checkout…1-pool-2-thread-",
  ]);
});

test("a long key is cut between characters, by the report and by the page", async () => {
  const card = await cardOf("double-hold", stories.longNames);
  assert.match((await texts(card, "h2 code"))[0], /^lock:[订单]{169}…$/);
  assert.doesNotMatch(await page.locator("body").textContent(), /\\x|\ufffd/);

  const [wallet, item] = ["wallet", "item"].map((name) => `lock:${name}:${"𠮷".repeat(70)}`);
  const opposite = stories.script(`a> SET ${wallet} $A NX PX 3000\na> SET ${item} $A NX PX 3000
    a> DELEX ${item} IFEQ $A\na> DELEX ${wallet} IFEQ $A
    b> SET ${item} $B NX PX 3000\nb> SET ${wallet} $B NX PX 3000
    b> DELEX ${wallet} IFEQ $B\nb> DELEX ${item} IFEQ $B`);
  const labels = await texts(await cardOf("lock-order", opposite), ".key");
  assert.equal(labels.length, 4);
  for (const label of labels) assert.match(label, /^lock:(wallet|item):𠮷+…𠮷{16}$/u);
});

test("keys in the picture of a lock and its data, and in advice, stay text", async () => {
  const data = stories.MARKUP.replaceAll("=", "");
  const key = `lock:${data}`;
  async function hostileData(connect) {
    const ada = connect(stories.MARKUP);
    await ada.set(`${key}:7`, "9f3c1a7be2d04c68", "NX", "EX", 30_000);
    await ada.get(`${data}:7`);
    await ada.call("DELEX", `${key}:7`, "IFEQ", "9f3c1a7be2d04c68");
    await ada.set(`${data}:7`, 9);
  }
  await open(await audit(hostileData, "--audit-guard", `${key}:{id}=${data}:{id}`));
  await assertHas(page.locator("#advice"), key);
  await page.locator("#advice summary").first().click();
  await page.locator(".key").first().waitFor();
  assert.ok((await texts(page, ".key")).includes(`${data}:7`));
  assert.equal(await page.locator("img").count(), 0);
});

test("on a phone, every gap keeps its unit", async () => {
  const slow = stories.script(`ada> SET lock:7 $A NX PX 3000
    ${"wait 999\nada> SET lock:7 $A IFEQ $A PX 3000\n".repeat(6)} ada> DELEX lock:7 IFEQ $A`);
  await open(await audit(slow), PHONE);
  const view = await follow("lock:7");
  assert.ok((await texts(view, ".gap")).includes("999 ms"));
  assert.deepEqual(await overflowing(view, ".gap"), []);
});
