import { type ChildProcessByStdio, spawn } from "node:child_process";
import { once } from "node:events";
import { readSync } from "node:fs";
import type { Socket } from "node:net";
import type { Readable, Writable } from "node:stream";
import { findBinary } from "./binary.js";

/** What the server says when it has stopped. */
export interface Verdict {
  failed: boolean;
  text: string;
}

/** `lockyard companion`: the server of one test file. It ends when its standard input closes, so it dies with us. */
export class Companion {
  /** Under `lockyard watch` there is no server to point anything at. */
  readonly watching: boolean;
  /** The variables that point an application at the server. Those that are `undefined` are to be unset. */
  readonly variables: Record<string, string | undefined> = {};
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #output: Buffer[] = [];

  /** Blocks until the server is ready, so that no module can read `REDIS_URL` before it is set. */
  constructor(flags: string[]) {
    const binary = findBinary();
    const child = spawn(binary, ["companion", "--quiet-if-unused", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
    this.#child = child;
    // A failed start is thrown below, and an early death shows in the exit status.
    child.on("error", () => undefined);
    if (child.pid === undefined) throw new Error(`lockyard: cannot run ${binary}`);
    child.stdin.on("error", () => undefined);

    const lines = readGreeting(child.stdout);
    if (!lines.includes("ready")) {
      const reason = lines.join("\n").replace(/^error /, "").trim();
      throw new Error(`lockyard: ${reason || `${binary} ended before it was ready`}`);
    }
    this.watching = lines.includes("mode watch");
    for (const line of lines) {
      const [, name, value] = /^(?:set|unset) ([^=]+)(?:=(.*))?$/s.exec(line) ?? [];
      if (name) this.variables[name] = value;
    }
    child.stdout.on("data", (chunk: Buffer) => this.#output.push(chunk));
    for (const handle of this.#handles()) handle.unref();
  }

  async stop(): Promise<Verdict> {
    const child = this.#child;
    if (child.exitCode === null && child.signalCode === null) {
      for (const handle of this.#handles()) handle.ref();
      child.stdin.end();
      await once(child, "close");
    }
    const text = Buffer.concat(this.#output).toString().trim();
    const failed = child.exitCode !== 0;
    return { failed, text: failed && !text ? `lockyard: the server ended with ${child.exitCode ?? child.signalCode}` : text };
  }

  #handles(): { ref(): void; unref(): void }[] {
    return [this.#child, this.#child.stdin as Socket, this.#child.stdout as Socket];
  }
}

/** Reads up to the line `ready`, or to the end. Node has no public way to read a child's pipe synchronously. */
function readGreeting(stdout: Readable): string[] {
  const pipe = (stdout as unknown as { _handle: { fd: number; setBlocking(blocking: boolean): void } })._handle;
  const chunk = Buffer.alloc(16 * 1024);
  let greeting = Buffer.alloc(0);
  pipe.setBlocking(true);
  while (!greeting.includes("\nready\n")) {
    const length = readSync(pipe.fd, chunk);
    if (length === 0) break;
    greeting = Buffer.concat([greeting, chunk.subarray(0, length)]);
  }
  pipe.setBlocking(false);
  return greeting.toString().split("\n");
}
