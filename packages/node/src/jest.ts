// The set-up for Jest: `testRunner: "lockyard/jest"`. It wraps Jest's own runner. A set-up file would not do: its
// hooks would run before the user's tear-down, and its variables would not reach child processes.

import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { hookModule } from "./clients.js";
import { runner } from "./sender.js";
import { setVariables, TestFile } from "./test-file.js";
import { wrap } from "./wrap.js";

interface Block {
  name: string;
  parent?: Block;
}

interface TestEvent {
  name: string;
  test: Block & { errors: unknown[] };
}

interface Environment {
  global: { process: NodeJS.Process };
  handleTestEvent?: (event: TestEvent, state: { unhandledErrors: unknown[] }) => unknown;
}

type Runner = (
  globalConfig: unknown,
  config: { rootDir: string },
  environment: Environment,
  runtime: object,
  testPath: string,
  ...rest: unknown[]
) => Promise<unknown>;

const runWithLockyard: Runner = async (globalConfig, config, environment, runtime, testPath, ...rest) => {
  const file = new TestFile(testPath);
  setVariables(environment.global.process.env, file.variables);
  let inTestBody = false;
  runner.inSetUp = () => !inTestBody;

  // Jest has a module loader of its own.
  wrap<(this: object, from: string, name?: string, ...rest: unknown[]) => unknown>(runtime, "requireModule", (load) => {
    return function (from, name, ...options) {
      const exports = load.call(this, from, name, ...options);
      if (name?.startsWith(".")) hookModule(resolve(dirname(from), name), exports);
      return exports;
    };
  });

  const onEvent = (event: TestEvent, unhandledErrors: unknown[]): Promise<unknown> | undefined => {
    if (event.name.startsWith("test_fn_")) inTestBody = event.name === "test_fn_start";
    if (event.name === "test_started") return file.begin(titleOf(event.test)).catch((error) => event.test.errors.push(error));
    if (event.name === "test_done") return file.end().catch((error) => event.test.errors.push(error));
    if (event.name === "run_finish") {
      try {
        file.finish();
      } catch (error) {
        unhandledErrors.push(error);
      }
    }
    return undefined;
  };
  const handleTestEvent = environment.handleTestEvent?.bind(environment);
  environment.handleTestEvent = (event, state) => {
    // Some events are not awaited, so the environment's own handler is put off only when ours has work.
    const ours = onEvent(event, state.unhandledErrors);
    return ours ? ours.then(() => handleTestEvent?.(event, state)) : handleTestEvent?.(event, state);
  };

  try {
    return await jestsRunner(config.rootDir)(globalConfig, config, environment, runtime, testPath, ...rest);
  } finally {
    file.close();
  }
};

/** Each package is found from the one that depends on it, which holds however they were installed. */
function jestsRunner(project: string): Runner {
  let load = createRequire(resolve(project, "package.json"));
  for (const name of ["jest", "@jest/core", "jest-config"]) load = createRequire(load.resolve(`${name}/package.json`));
  const loaded = load("jest-circus/runner") as Runner | { default: Runner };
  return "default" in loaded ? loaded.default : loaded;
}

function titleOf({ name, parent }: Block): string {
  return parent?.parent ? `${titleOf(parent)} > ${name}` : name;
}

export = runWithLockyard;
