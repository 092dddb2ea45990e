// Hooks ioredis and node-redis as they load. Each has two hooks: one where the client takes a command, to see who
// asks, and one where it writes it. A version that lacks either runs as it is, and its commands have no lines.

import { subscribe } from "node:diagnostics_channel";
import { Module } from "node:module";
import type { Socket } from "node:net";
import { carryFlow, followFlows } from "./flows.js";
import { followPorts, leadsToYard } from "./ports.js";
import { carrySender, describeSender } from "./sender.js";
import { type Method, wrap } from "./wrap.js";

type Exports = { default?: unknown; RedisClient?: unknown; RedisClientPool?: unknown };

const HOOKS: [RegExp, (exports: Exports) => void][] = [
  [/[\\/]io(redis|valkey)[\\/]built[\\/]command(\.js)?$/i, hookIoredis],
  [/[\\/]io(redis|valkey)[\\/]built[\\/]pipeline(\.js)?$/i, hookIoredisPipeline],
  [/[\\/]ioredis[\\/]built[\\/]redis([\\/]index\.js)?$/, hookIoredis4Connection],
  [/[\\/]node_modules[\\/](.*[\\/])?redis([\\/]index\.js)?$/, hookNodeRedis3],
  [/[\\/]@redis[\\/]client[\\/]dist[\\/].*[\\/]pool(\.js)?$/, hookNodeRedisPool],
  [/[\\/]@redis[\\/]client[\\/]dist[\\/].*[\\/]commands-queue(\.js)?$/, hookNodeRedisQueue],
  [/[\\/]@redis[\\/]client[\\/]dist[\\/].*[\\/]encoder(\.js)?$/, hookNodeRedisEncoder],
];

const hooked = new WeakSet<object>();
/** The `YARD.FROM` of each command. From node-redis 4 on, that is an array of arguments. */
const senders = new WeakMap<object, string>();
/** node-redis encodes a command with no socket at hand, and writes it straight after. */
let encoded: { firstChunk: unknown; from: string | undefined } | undefined;
/** The socket of the command that ioredis 4 is writing, which it does not tell the command. */
let writingTo: Socket | undefined;
let installed = false;

/** Hooks the clients that Node's own loader has loaded, or will. */
export function hookClients(): void {
  if (installed) return;
  installed = true;
  followPorts();
  subscribe("net.client.socket", (message) => {
    const { socket } = message as { socket: Socket };
    socket.once("connect", () => leadsToYard(socket) && hookSocket(socket));
  });
  for (const [path, module] of Object.entries(require.cache)) hookModule(path, module?.exports);
  wrap<(this: Module, path: string) => void>(Module.prototype, "load", (load) => {
    return function (path) {
      load.call(this, path);
      hookModule(path, this.exports);
    };
  });
}

/** Hooks a module that has just loaded, if it is a client's. */
export function hookModule(path: string, exports: unknown): void {
  const hook = HOOKS.find(([pattern]) => pattern.test(path))?.[1];
  if (!hook || typeof exports !== "object" || exports === null || hooked.has(exports)) return;
  // Jest also shows a module that is still loading, where two require each other.
  if (!["default", "RedisClient", "RedisClientPool"].some((name) => Reflect.get(exports, name))) return;
  hooked.add(exports);
  followFlows();
  hook(exports);
}

function hookIoredis(exports: Exports): void {
  type Command = { name: string; args: unknown[] };
  const prototype = prototypeOf(exports.default);
  // The constructor calls this, so a command that waits in a pipeline or for a connection is seen as it is asked for.
  wrap<(this: Command) => void>(prototype, "initPromise", (initPromise) => {
    return function hook() {
      if (!senders.has(this)) senders.set(this, describeSender(this.name, this.args, hook));
      initPromise.call(this);
    };
  });
  wrap<(this: Command, socket?: Socket) => string | Buffer>(prototype, "toWritable", (toWritable) => {
    return function (socket) {
      const request = toWritable.call(this, socket);
      const from = senders.get(this);
      if (!from || !leadsToYard(socket ?? writingTo)) return request;
      return typeof request === "string" ? from + request : Buffer.concat([Buffer.from(from), request]);
    };
  });
}

function hookIoredis4Connection(exports: Exports): void {
  wrap<(this: { stream?: Socket }, ...args: unknown[]) => unknown>(prototypeOf(exports.default), "sendCommand", (sendCommand) => {
    return function (...args) {
      writingTo = this.stream;
      try {
        return sendCommand.apply(this, args);
      } finally {
        writingTo = undefined;
      }
    };
  });
}

/** A pipeline waits for each command as it is added, which would look like a branch of the caller's work. */
function hookIoredisPipeline(exports: Exports): void {
  wrap<(this: unknown, ...args: unknown[]) => unknown>(prototypeOf(exports.default), "sendCommand", (sendCommand) => {
    return function (...args) {
      return carryFlow()(() => sendCommand.apply(this, args));
    };
  });
}

/** One method takes a command and writes it. It is called again for a command that had to wait for a connection. */
function hookNodeRedis3(exports: Exports): void {
  type Client = { ready: boolean; stream: Socket; write(text: string): void };
  type Command = { command: string; args: unknown[] };
  wrap<(this: Client, command: Command) => unknown>(prototypeOf(exports.RedisClient), "internal_send_command", (send) => {
    return function hook(command) {
      const from = senders.get(command) ?? describeSender(command.command, command.args, hook);
      senders.set(command, from);
      if (from && this.ready && this.stream.writable && leadsToYard(this.stream)) this.write(from);
      return send.call(this, command);
    };
  });
}

function hookNodeRedisPool(exports: Exports): void {
  type Task = (client: unknown) => unknown;
  wrap<(this: unknown, task: Task) => unknown>(prototypeOf(exports.RedisClientPool), "execute", (execute) => {
    return function hook(task) {
      const asCaller = carrySender(hook);
      return asCaller(() => execute.call(this, (client) => asCaller(() => task(client))));
    };
  });
}

function hookNodeRedisQueue(exports: Exports): void {
  // A copy, since a caller may send one array from several places.
  const noted = (args: unknown[], hook: Method): unknown[] => {
    if (!Array.isArray(args)) return args;
    const copy = [...args];
    senders.set(copy, describeSender(String(args[0]), args.slice(1), hook));
    return copy;
  };
  const prototype = prototypeOf(exports.default);
  wrap<(this: unknown, args: unknown[], ...rest: unknown[]) => unknown>(prototype, "addCommand", (addCommand) => {
    return function hook(args, ...rest) {
      return addCommand.call(this, noted(args, hook), ...rest);
    };
  });
  wrap<(this: unknown, batch: { args: unknown[] }[], ...rest: unknown[]) => unknown>(prototype, "addBatch", (addBatch) => {
    return function hook(batch, ...rest) {
      const commands = batch.map((command) => ({ ...command, args: noted(command.args, hook) }));
      return addBatch.call(this, commands, ...rest);
    };
  });
}

function hookNodeRedisEncoder(exports: Exports): void {
  wrap<(args: unknown[]) => unknown[]>(exports, "default", (encode) => (args) => {
    const chunks = encode(args);
    encoded = { firstChunk: chunks[0], from: senders.get(args) };
    return chunks;
  });
}

function hookSocket(socket: Socket): void {
  wrap<(this: Socket, chunk: unknown, ...rest: unknown[]) => boolean>(socket, "write", (write) => {
    return function (chunk, ...rest) {
      const from = typeof chunk === "string" && chunk === encoded?.firstChunk && encoded.from;
      encoded = undefined;
      return write.call(this, from ? from + chunk : chunk, ...rest);
    };
  });
}

function prototypeOf(type: unknown): object {
  return (type as { prototype?: object } | undefined)?.prototype ?? {};
}
