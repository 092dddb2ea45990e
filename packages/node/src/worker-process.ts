import { hookClients } from "./clients.js";
import { announcePorts } from "./ports.js";
import { redirect } from "./redirect.js";
import { readSettings } from "./settings.js";

/** Redirects a process that a test started to that test's yard, and gives lines to its commands. */
export function joinYard(): void {
  const nodes = process.env.LOCKYARD_NODES?.split(",");
  if (!nodes || process.env.LOCKYARD_WATCH) return;
  process.setSourceMapsEnabled(true);
  hookClients();
  redirect(readSettings().redirect, nodes);
  announcePorts({ addresses: nodes, open: true });
}
