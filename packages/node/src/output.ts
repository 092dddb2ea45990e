// Reads the companion's standard output synchronously: before any module loads, and as the process exits.

import type { ChildProcess } from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

// Taken now, since a test may leave mocks of them behind.
const { closeSync, openSync, readSync, unlinkSync } = fs;
const POLL_MILLISECONDS = 2;

export interface Output {
  /** What `spawn` takes as the child's standard output. */
  readonly target: "pipe" | number;
  /** Blocks until the text matches `last`, or the child has ended. */
  read(child: ChildProcess, last: RegExp): string;
  close(): void;
}

export function newOutput(): Output {
  return process.platform === "win32" ? fileOutput() : pipeOutput();
}

function pipeOutput(): Output {
  return {
    target: "pipe",
    read({ stdout }, last) {
      // Node has no public way to read a child's pipe synchronously.
      const pipe = (stdout as unknown as { _handle: { fd: number; setBlocking(blocking: boolean): void } | null })._handle;
      if (!pipe) return "";
      pipe.setBlocking(true);
      const text = readUntil(pipe.fd, last, () => false);
      pipe.setBlocking(false);
      return text;
    },
    close: () => undefined,
  };
}

/** On Windows a child's pipe has no descriptor to read, so the child writes to a file. */
function fileOutput(): Output {
  const path = join(tmpdir(), `lockyard-${process.pid}-${Math.random().toString(36).slice(2)}`);
  const writer = openSync(path, "wx");
  const reader = openSync(path, "r");
  unlinkSync(path);
  return {
    target: writer,
    read({ pid }, last) {
      let running = true;
      return readUntil(reader, last, () => {
        // One more read after it has ended gets its last words.
        const wasRunning = running;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MILLISECONDS);
        running = pid !== undefined && isRunning(pid);
        return wasRunning;
      });
    },
    close: () => [writer, reader].forEach((descriptor) => closeSync(descriptor)),
  };
}

/** Reads until the text matches `last`, or until there is no more and `waitForMore` says that none will come. */
function readUntil(descriptor: number, last: RegExp, waitForMore: () => boolean): string {
  const chunk = Buffer.alloc(16 * 1024);
  let text = Buffer.alloc(0);
  while (!last.test(text.toString())) {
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
