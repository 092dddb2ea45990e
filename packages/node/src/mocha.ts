// The set-up for Mocha: `mocha --require lockyard/mocha`.

import { runner } from "./sender.js";
import { TestFile } from "./test-file.js";

type Hook = (this: Context) => unknown;

interface Runnable {
  file?: string;
  state?: string;
  ctx?: Context;
  parent: { afterEach(title: string, hook: Hook): void; afterAll(title: string, hook: Hook): void };
  titlePath(): string[];
  /** Of a hook. Unlike a throw, it fails the test and lets the others run. */
  error(error: unknown): void;
}

interface Context {
  /** The test or the hook that is running. */
  test: Runnable;
  currentTest: Runnable;
}

const worker = process.env.MOCHA_WORKER_ID;
process.setSourceMapsEnabled(true);
// All the files that a process runs share their modules, and so their clients and a server.
const file = new TestFile(worker === undefined ? "mocha" : `mocha-${worker}`);
let running: Runnable | undefined;
// A worker does not know which file is its last.
let mayFinish = worker === undefined;

runner.inSetUp = () => !running || running.ctx?.test !== running || running.state !== undefined;

async function endTest(this: Context): Promise<void> {
  running = undefined;
  await file.end().catch((error: unknown) => this.test.error(error));
}

function endRun(): void {
  const finishes = mayFinish;
  // Under --watch there are more runs.
  mayFinish = false;
  if (finishes) file.finish();
}

export const mochaHooks: Record<string, Hook> = {
  beforeAll() {
    // Added this late, they run after all of the tests' own tear-down.
    this.test.parent.afterEach("lockyard", endTest);
    this.test.parent.afterAll("lockyard", endRun);
  },
  async beforeEach() {
    running = this.currentTest;
    if (running.file !== runner.testFile) file.enter(running.file ?? "");
    await file.begin(running.titlePath().join(" > "));
  },
};
