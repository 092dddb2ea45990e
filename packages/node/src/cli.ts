#!/usr/bin/env node
// The `lockyard` command: runs the binary, and ends as it does.

import { spawn } from "node:child_process";
import { findBinary } from "./binary.js";

const FORWARDED = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR1", "SIGUSR2"] as const;

function fail(message: string): never {
  console.error(message);
  process.exit(125);
}

function run(binary: string): void {
  const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
  if (process.platform === "win32") {
    // The console sends these to the binary too, and `kill` would end it before it has reported.
    for (const signal of ["SIGINT", "SIGBREAK"] as const) process.on(signal, () => undefined);
  } else {
    for (const signal of FORWARDED) process.on(signal, () => child.kill(signal));
  }
  child.on("error", (error) => fail(`lockyard: cannot run ${binary}: ${error.message}`));
  child.on("exit", (status, signal) => {
    if (signal === null) process.exit(status);
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

try {
  run(findBinary());
} catch (error) {
  fail((error as Error).message);
}
