// The set-up for Vitest: `setupFiles: ["lockyard/vitest"]`.

import { afterAll, beforeEach, expect, type RunnerTask } from "vitest";
import { runner } from "./sender.js";
import { TestFile } from "./test-file.js";

// Vitest evaluates this module again for each test file.
const worker = globalThis as { __lockyard__?: TestFile; __vitest_worker__?: { config: { isolate?: boolean } } };
const path = expect.getState().testPath ?? "";
const file = worker.__lockyard__ ?? new TestFile(path);
let running: RunnerTask | undefined;

if (worker.__vitest_worker__?.config.isolate === false) {
  // The next file inherits this one's modules, and with them its clients. So the server stays until the worker ends.
  worker.__lockyard__ = file;
  file.enter(path);
  afterAll(() => file.leave());
} else {
  afterAll(() => file.finish());
}

runner.inSetUp = () => running?.result?.state !== "run" || running.result.hooks?.beforeEach === "run";

beforeEach(async ({ task, onTestFinished }) => {
  running = task;
  // Unlike afterEach, this comes after the fixtures' tear-down.
  onTestFinished(() => file.end());
  await file.begin(titleOf(task));
});

function titleOf(task: RunnerTask): string {
  return task.suite ? `${titleOf(task.suite)} > ${task.name}` : task.name;
}
