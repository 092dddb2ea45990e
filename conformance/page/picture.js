// Remakes the README's picture, and prints the finding that goes with it.

import { join } from "node:path";

import { audit, launchBrowser } from "./rig.js";
import { overrun } from "./stories.js";

const { url, terminal } = await audit(overrun);
const browser = await launchBrowser();
const page = await browser.newPage({ viewport: { width: 1000, height: 900 } });
await page.goto(url);
const card = await page.locator(".finding").first().boundingBox();
const timeline = await page.locator(".timeline").first().boundingBox();
const clip = { ...card, height: timeline.y + timeline.height - card.y + 8 };
await page.screenshot({ path: join(import.meta.dirname, "../../docs/report.png"), clip });
await browser.close();
console.log(terminal);
