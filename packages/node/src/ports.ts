// Which connections lead to our server. Only those may carry `YARD.FROM`: a real Redis would answer it.

import { channel } from "node:diagnostics_channel";
import type { Socket } from "node:net";
import { splitAddress } from "./control.js";

// Jest loads a copy of this package for each test file, and a channel reaches them all.
const changes = channel("lockyard.ports");
const ports = new Set<number>();

interface Change {
  addresses: readonly string[];
  open: boolean;
}

export function announcePorts(change: Change): void {
  changes.publish(change);
}

export function followPorts(): void {
  changes.subscribe((message) => {
    const { addresses, open } = message as Change;
    for (const address of addresses) ports[open ? "add" : "delete"](splitAddress(address).port);
  });
}

export function leadsToYard(socket: Socket | undefined): boolean {
  return socket !== undefined && ports.has(socket.remotePort ?? 0) && socket.remoteAddress === "127.0.0.1";
}
