// Sends connections for the addresses that an application names, such as localhost:6379, to the yard.

import { Socket } from "node:net";
import { splitAddress } from "./control.js";
import { wrap } from "./wrap.js";

interface Target {
  host?: string;
  port?: number | string;
}

const routes = new Map<string, Target>();
let installed = false;

/** The first address leads to the first node, the second to the second, and so on. It replaces earlier routes. */
export function redirect(addresses: string[], nodes: string[]): void {
  routes.clear();
  for (const [index, address] of addresses.entries()) {
    routes.set(nameOf(splitAddress(address)), splitAddress(nodes[index % nodes.length] ?? address));
  }
  if (installed) return;
  installed = true;
  wrap<(this: Socket, ...args: unknown[]) => Socket>(Socket.prototype, "connect", (connect) => {
    return function (...args) {
      // `net.connect` passes its arguments in an array.
      const list = Array.isArray(args[0]) ? (args[0] as unknown[]) : args;
      const hasOptions = typeof list[0] === "object";
      const host = typeof list[1] === "string" ? list[1] : undefined;
      const target = (hasOptions ? list[0] : { port: list[0], host }) as Target | undefined;
      const route = target?.port === undefined ? undefined : routes.get(nameOf(target));
      if (route) list.splice(0, host === undefined ? 1 : 2, { ...target, ...route });
      return connect.apply(this, args);
    };
  });
}

function nameOf({ host, port }: Target): string {
  return `${!host || host === "127.0.0.1" || host === "::1" ? "localhost" : host.toLowerCase()}:${port}`;
}
