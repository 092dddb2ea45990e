import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { findBinary } from "./binary.js";
import { newOutput } from "./output.js";

const READY = /^ready\n/m;
const STATUS = /^status (\d+)\n/m;

/** What the server says after the last test. */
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
  readonly #child: ChildProcess;
  readonly #output = newOutput();

  /** Blocks until the server is ready, so that no module can read `REDIS_URL` before it is set. */
  constructor(flags: string[]) {
    const binary = findBinary();
    const words = ["companion", "--quiet-if-unused", ...flags];
    const child = spawn(binary, words, { stdio: ["pipe", this.#output.target, "inherit"], windowsHide: true });
    this.#child = child;
    // A failed start is thrown below, and an early death shows in the exit status.
    child.on("error", () => undefined);
    if (child.pid === undefined) throw new Error(`lockyard: cannot run ${binary}`);
    child.stdin?.on("error", () => undefined);

    const lines = this.#output.read(child, READY).split("\n");
    if (!lines.includes("ready")) {
      const reason = lines.join("\n").replace(/^error /, "").trim();
      throw new Error(`lockyard: ${reason || `${binary} ended before it was ready`}`);
    }
    this.watching = lines.includes("mode watch");
    for (const line of lines) {
      const [, name, value] = /^(?:set|unset) ([^=]+)(?:=(.*))?$/s.exec(line) ?? [];
      if (name) this.variables[name] = value;
    }
    for (const handle of [child, ...(child.stdio as (Socket | null)[])]) handle?.unref();
  }

  /** Blocks until the reports are written. The server goes on serving, for tear-down that comes later still. */
  conclude(): Verdict {
    this.#child.stdin?.write("\n");
    const [text = "", status] = this.#output.read(this.#child, STATUS).split(STATUS);
    if (status === undefined) return { failed: true, text: "lockyard: the server ended early, so the audit is incomplete" };
    return { failed: status !== "0", text: text.trim() };
  }

  stop(): void {
    this.#child.stdin?.destroy();
    this.#output.close();
  }
}
