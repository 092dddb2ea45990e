// Reads the companion's standard output, of which the start must be read synchronously.

import type { ChildProcess } from "node:child_process";
import { closeSync, openSync, readSync, unlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const READY = "\nready\n";
const POLL_MILLISECONDS = 2;

export interface Output {
  /** What `spawn` takes as the child's standard output. */
  readonly target: "pipe" | number;
  /** Blocks until the line `ready`, or the end. */
  readGreeting(child: ChildProcess): string;
  /** What came after the greeting. Call it when the child has ended. */
  readRest(): string;
}

export function newOutput(): Output {
  return process.platform === "win32" ? fileOutput() : pipeOutput();
}

function pipeOutput(): Output {
  const rest: Buffer[] = [];
  return {
    target: "pipe",
    readGreeting({ stdout }) {
      // Node has no public way to read a child's pipe synchronously.
      const pipe = (stdout as unknown as { _handle: { fd: number; setBlocking(blocking: boolean): void } })._handle;
      pipe.setBlocking(true);
      const greeting = readUntil(pipe.fd, READY, () => false);
      pipe.setBlocking(false);
      stdout?.on("data", (chunk: Buffer) => rest.push(chunk));
      return greeting;
    },
    readRest: () => Buffer.concat(rest).toString(),
  };
}

/** On Windows a child's pipe has no descriptor to read, so the child writes to a file. */
function fileOutput(): Output {
  const path = join(tmpdir(), `lockyard-${process.pid}-${Math.random().toString(36).slice(2)}`);
  const writer = openSync(path, "wx");
  const reader = openSync(path, "r");
  unlinkSync(path);
  let rest: string | undefined;
  return {
    target: writer,
    readGreeting({ pid }) {
      closeSync(writer);
      let running = true;
      return readUntil(reader, READY, () => {
        // One more read after it has ended gets its last words.
        const wasRunning = running;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MILLISECONDS);
        running = pid !== undefined && isRunning(pid);
        return wasRunning;
      });
    },
    readRest() {
      if (rest === undefined) {
        rest = readUntil(reader, undefined, () => false);
        closeSync(reader);
      }
      return rest;
    },
  };
}

/** Reads until it has seen `last`, or until there is no more and `waitForMore` says that none will come. */
function readUntil(descriptor: number, last: string | undefined, waitForMore: () => boolean): string {
  const chunk = Buffer.alloc(16 * 1024);
  let text = Buffer.alloc(0);
  while (last === undefined || !text.includes(last)) {
    const length = readSync(descriptor, chunk);
    if (length === 0 && !waitForMore()) break;
    text = Buffer.concat([text, chunk.subarray(0, length)]);
  }
  return text.toString();
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
