// The set-up for node:test: `node --import lockyard/node-test --test`, or that import first in a test file.

import { createHook, executionAsyncResource } from "node:async_hooks";
import { existsSync, realpathSync } from "node:fs";
import { afterEach, beforeEach, type TestContext } from "node:test";
import { runner } from "./sender.js";
import { joinYard } from "./worker-process.js";
import { TestFile } from "./test-file.js";

/** Set for the processes that a test starts. `fork` passes `--import` on to them, and they must share our server. */
const STARTED = "LOCKYARD_NODE_TEST";

const hasFlag = (pattern: RegExp) => process.execArgv.some((flag) => pattern.test(flag));
const onlyStartsTestProcesses = hasFlag(/^--test$/) && !hasFlag(/test-isolation=none$/);

if (process.env[STARTED]) joinYard();
else if (!onlyStartsTestProcesses) setUp();

function setUp(): void {
  process.setSourceMapsEnabled(true);
  const script = process.argv[1] ?? "";
  const file = new TestFile(existsSync(script) ? realpathSync(script) : process.cwd());
  process.env[STARTED] = "1";
  markTests(file);
  followHooks();

  // A hook of ours would run before the file's own `after` hooks.
  process.once("exit", () => {
    try {
      file.finish();
    } catch (error) {
      console.error((error as Error).message);
      process.exitCode = 1;
    }
  });
}

function markTests(file: TestFile): void {
  const running = new Map<TestContext, string>();
  const end = async (test: TestContext) => {
    if (running.delete(test)) await file.end();
  };

  beforeEach(async (context) => {
    const test = context as TestContext;
    const title = test.fullName ?? test.name;
    // A subtest is part of its parent.
    if ([...running.values()].some((parent) => title.startsWith(`${parent} > `))) return;
    // A test whose tear-down threw has failed already, and never came to our last hook.
    for (const earlier of running.keys()) if (earlier.signal.aborted) await end(earlier).catch(() => undefined);
    running.set(test, title);
    await file.begin(title);
  });
  afterEach((context) => {
    // Added this late, it runs after all of the test's own tear-down.
    const test = context as TestContext;
    if (running.has(test)) test.after(() => end(test));
  });
}

/** The runner calls each hook and each test as an async resource of its own class. */
function followHooks(): void {
  let inHook = true;
  runner.inSetUp = () => inHook;
  createHook({
    before() {
      const kind = executionAsyncResource().constructor?.name;
      if (kind === "TestHook" || kind === "Test") inHook = kind === "TestHook";
    },
  }).enable();
}
