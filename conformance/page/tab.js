// The browser's tab that tests look at, and what they ask of it.

import assert from "node:assert/strict";
import { after, afterEach, before } from "node:test";

import { launchBrowser } from "./rig.js";

export const [DESKTOP, PHONE] = [
  { width: 1200, height: 800 },
  { width: 360, height: 740 },
];

// One tab serves all tests of a file, since starting one costs more than most of them do.
export let browser, page;
const surprises = [];

before(async () => {
  browser = await launchBrowser();
  const permissions = ["clipboard-read", "clipboard-write"];
  page = await browser.newPage({ offline: true, permissions });
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => surprises.push(error.stack));
  page.on("console", (message) => surprises.push(message.text()));
  page.on("dialog", (dialog) => surprises.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));
});
afterEach(() => assert.deepEqual(surprises.splice(0), [], "an error, a dialog or a request"));
after(() => browser.close());

export async function open({ url }, viewport = DESKTOP) {
  await page.setViewportSize(viewport);
  await page.goto(url);
  await page.locator("h1").waitFor();
}

export const texts = (within, selector) => within.locator(selector).allTextContents();

export const boxes = (within, selector) =>
  within
    .locator(selector)
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().toJSON()));

/** Follows the first such link, and gives the lock's view. */
export async function follow(name) {
  await page.getByRole("link", { name }).first().click();
  await page.locator(".lock").waitFor();
  return page.locator(".lock");
}

export async function assertHas(locator, ...parts) {
  const text = await locator.innerText();
  for (const part of parts) assert.ok(text.includes(part), `${part} is not in:\n${text}`);
}

export async function assertFits() {
  const widths = await page.evaluate(() => [document.documentElement.scrollWidth, innerWidth]);
  assert.equal(widths[0], widths[1]);
}

export async function assertMarksApart(view) {
  const signs = (await boxes(view, ".mark:not(.robbed) .sign")).sort((a, b) => a.left - b.left);
  signs.slice(1).forEach((sign, index) => assert.ok(sign.left >= signs[index].right));
}

export function assertMeet(one, other) {
  assert.ok(Math.abs(one - other) < 1, `${one} is not ${other}`);
}

/** The texts of these that are cut off, or lie outside their boxes. */
export const overflowing = (within, selector) =>
  within
    .locator(selector)
    .evaluateAll((all) =>
      all
        .filter(
          (one) => one.scrollWidth > one.clientWidth || one.scrollHeight > one.clientHeight + 1,
        )
        .map((one) => one.textContent),
    );

/** In the browser: the page's luminance, and the texts below WCAG's contrast of 4.5. */
export function measureContrast() {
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
