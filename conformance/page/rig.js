// Runs a story on a real lockyard, and opens the page that it writes.

import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";

import Redis from "ioredis";
import { chromium } from "playwright-core";

const folder = mkdtempSync(join(tmpdir(), "lockyard-page-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/**
 * Gives the page's `url` and what the `terminal` showed. The story gets a function that connects
 * a named client to a node, and may return the status for the audited command to end with.
 */
export async function audit(story, ...options) {
  const file = join(mkdtempSync(join(folder, story.name)), "audit.html");
  const untilInputEnds = ["sh", "-c", 'echo "$LOCKYARD_NODES"; exit "$(cat)"'];
  const run = ["run", "--clock", "frozen", "--report", file, ...options, "--", ...untilInputEnds];
  const server = spawn(process.env.LOCKYARD ?? "lockyard", run);
  const [terminal, closed] = [text(server.stderr), once(server, "close")];
  const { value: nodes } = await createInterface(server.stdout)[Symbol.asyncIterator]().next();
  if (!nodes) throw new Error(`lockyard did not start: ${await terminal}`);

  const clients = [];
  const connect = (connectionName, node = 0) => {
    const address = nodes.split(",")[node];
    if (!address) throw new Error(`${story.name} needs node ${node}; pass --nodes`);
    const client = new Redis(`redis://${address}`, { connectionName });
    clients.push(client);
    return client;
  };
  let status = 0;
  try {
    status = (await story(connect)) ?? 0;
  } finally {
    clients.forEach((client) => client.disconnect());
    server.stdin.end(String(status));
    await closed;
  }
  return { url: pathToFileURL(file).href, terminal: await terminal };
}

/** The same, for `lockyard explore` on a script for Node. */
export function explore(script, ...options) {
  const file = join(mkdtempSync(join(folder, "explore")), "audit.html");
  const run = ["explore", "--report", file, ...options, "--", process.execPath, "--eval", script];
  const settings = { cwd: import.meta.dirname, env: { ...process.env, TMPDIR: folder } };
  const { stderr } = spawnSync(process.env.LOCKYARD ?? "lockyard", run, settings);
  return { url: pathToFileURL(file).href, terminal: String(stderr) };
}

export function launchBrowser() {
  // Chromium's sandbox refuses to start as root.
  const chromiumSandbox = process.getuid() !== 0;
  return chromium.launch({ executablePath: process.env.CHROMIUM, chromiumSandbox });
}
