// The set-up for Vitest: `setupFiles: ["lockyard/vitest"]`.

import * as vitest from "vitest";
import { runner } from "./sender.js";
import { TestFile } from "./test-file.js";

// Vitest evaluates this module again for each test file.
const worker = globalThis as { __lockyard__?: TestFile; __vitest_worker__?: { config: { isolate?: boolean; pool?: string } } };
const { isolate = true, pool = "" } = worker.__vitest_worker__?.config ?? {};
if (pool.startsWith("vm")) {
  throw new Error(`lockyard: Vitest's pool ${pool} hides the Redis client from the package. Use the pool forks or threads.`);
}

// Without isolation the next file inherits this one's modules, and with them its clients. So they share a server.
const path = vitest.expect.getState().testPath ?? "";
if (worker.__lockyard__ && !isolate) {
  worker.__lockyard__.enter(path);
} else {
  worker.__lockyard__?.close();
  worker.__lockyard__ = new TestFile(path);
}
const file = worker.__lockyard__;
let running: vitest.RunnerTask | undefined;

const end = () => (isolate ? file.finish() : file.leave());
// It came with Vitest 4.1. Unlike afterAll, it ends after the file's fixtures and clean-up functions.
if (vitest.aroundAll as unknown) vitest.aroundAll((runFile) => runFile().then(end));
else vitest.afterAll(end);

runner.inSetUp = () => running?.result?.state !== "run" || running.result.hooks?.beforeEach === "run";

vitest.beforeEach(async ({ task, onTestFinished }) => {
  running = task;
  // Unlike afterEach, this comes after the fixtures' tear-down.
  onTestFinished(() => file.end());
  await file.begin(titleOf(task));
});

function titleOf(task: vitest.RunnerTask): string {
  return task.suite ? `${titleOf(task.suite)} > ${task.name}` : task.name;
}
