// Runs each runner as a user does, in the project of `project/`, which `check` has installed at $PROJECT.

import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { before, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

process.chdir(process.env.PROJECT);
const ENVIRONMENT = {
  ...process.env,
  NODE_TEST_CONTEXT: undefined,
  NO_COLOR: "1",
  PATH: `node_modules/.bin:../node_modules/.bin:${process.env.PATH}`,
  // No test may be left with this.
  REDIS_URL: "no yard was started",
};
const NODE_TEST = "node --import lockyard/node-test --test --test-reporter tap";
const VITEST = "vitest run --reporter verbose --maxWorkers 2 --testTimeout 60000";
const RUNNERS = {
  Vitest: VITEST,
  Jest: "jest --verbose --maxWorkers 2 --testTimeout 60000 --cacheDirectory .cache",
  "node:test": `${NODE_TEST} node/shop.test.mjs node/whole-run.test.cjs`,
};
// Here Mocha is installed outside the project, and would not find the package by its name.
const MOCHA = `mocha --require "$(node -p 'require.resolve("lockyard/mocha")')" --timeout 60000 mocha`;
const buggy = readFileSync("src/shop.ts", "utf8");

async function run(command, variables = {}) {
  const child = exec(`exec 2>&1; ${command}`, { env: { ...ENVIRONMENT, ...variables }, timeout: 300_000 });
  let output = "";
  child.stdout.on("data", (text) => (output += text));
  const [status] = await once(child, "close");
  return { status, output };
}

async function endsWith(wanted, command, variables) {
  const { status, output } = await run(command, variables);
  assert.equal(status, wanted, output);
  return output;
}

function place(comment) {
  return `src/shop.ts:${buggy.split("\n").findIndex((line) => line.endsWith(`// ${comment}`)) + 1}`;
}

function assertNamesTheBug(output) {
  const failed = [...output.matchAll(/^(?: × | {2}● | +not ok \d+ - )(.*)/gm)].map(([, title]) => title);
  const failedTests = failed.flatMap((title) => title.match(/restock|sells \w+|contends|outlives|leaves|slow/) ?? []);
  assert.deepEqual([...new Set(failedTests)], ["sells one"], output);
  assert.match(output, /hazard unguarded-write on stock:7, in \w+\/shop\.test\.\w+ > the shop > sells one/);
  const lines = `unlocked at ${place("unlocks")} (from ${place("the bug")}), and written at ${place("sell writes")}`;
  assert.ok(output.includes(lines), output);
  assert.match(output, /hazard unguarded-write on stock:1, in \w+\/whole-run\.test\.\w+ > \(concurrent tests\)/);
  assert.match(output, /Test (Files|Suites:) +2 failed|^# fail 2/m);
}

describe("a green suite with a lock bug", { concurrency: 2 }, () => {
  before(() => endsWith(0, "tsc"));

  for (const [name, command] of Object.entries(RUNNERS)) {
    test(`${name} fails the test that drew it, and the file whose tests overlap`, async () => {
      assertNamesTheBug(await endsWith(1, command));
      const report = { Vitest: "vitest-shop.test.ts", Jest: "jest-shop.test.cjs" }[name] ?? "node-shop.test.mjs";
      assert.match(readFileSync(`test-results/lockyard/${report}.html`, "utf8"), /unguarded-write/);
    });
  }

  for (const flags of ["", "--parallel --jobs 2"]) {
    test(`Mocha fails the test that drew it, and runs the rest ${flags}`, async () => {
      const output = await endsWith(1, `${MOCHA} ${flags}`);
      assert.match(output, /5 passing.*\n +1 failing/);
      assert.match(output, /hazard unguarded-write on stock:7, in mocha\/shop\.test\.cjs > the shop > sells one/);
      assert.ok(output.includes(`and written at ${place("sell writes")}`), output);
      if (!flags) assert.match(readFileSync("test-results/lockyard/mocha.html", "utf8"), /unguarded-write/);
    });
  }

  test("under `lockyard run`, workers that are threads share one report", async () => {
    assertNamesTheBug(await endsWith(1, `lockyard run --report all.json -- ${VITEST} --pool threads`));
    const { findings } = JSON.parse(readFileSync("all.json", "utf8"));
    assert.equal(findings.find((each) => each.rule === "unguarded-write").tests.length, 2);
  });

  test("under `lockyard watch`, the tests keep their own Redis", async () => {
    // A plain server stands for the real one. The bug's test passes, since no yard judges it.
    await endsWith(0, `lockyard run -- env -u LOCKYARD_RUN LOCKYARD_WATCH=1 ${NODE_TEST} node/whole-run.test.cjs`);
  });

  test("tear-down may come last of all, and helpers in other files are the tests' own", () =>
    endsWith(0, `${VITEST} --config styles/vitest.config.mjs --root .`));

  test("under Jest, old clients have their lines", async () => {
    const output = await endsWith(1, "jest --cacheDirectory .cache --roots styles --testMatch '**/old-clients.cjs'");
    assert.match(output, /locked at styles\/old-clients.cjs:8,[^]*locked at styles\/old-clients.cjs:14 /);
  });

  test("a pool of Vitest's that would hide the client is refused", async () => {
    assert.match(await endsWith(1, `${VITEST} --pool vmForks whole-run`), /lockyard: Vitest's pool vmForks hides/);
  });

  for (const target of ["es5", "es2016"]) {
    test(`compiled for ${target}, only the bug is found, at its lines`, async () => {
      await endsWith(0, `tsc --noCheck --target ${target} --module node16 --sourceMap --outDir ${target} styles/compiled.test.cts`);
      const output = await endsWith(1, `${NODE_TEST} --test-force-exit ${target}/styles/compiled.test.cjs`);
      assert.match(output, /^ok \d+ - seeds, asserts[^]*^not ok \d+ - sells one/m);
      const lines = `unlocked at ${place("unlocks")} (from ${place("the bug")}), and written at ${place("sell writes")}\n`;
      assert.ok(output.includes(lines), output);
    });
  }

  test("a bug is found through a library that was compiled for es2016", async () => {
    await endsWith(0, "tsc --noCheck --target es2016 --module node16 --outDir node_modules/old styles/old-library.cts");
    assert.match(await endsWith(1, `${NODE_TEST} styles/old-library.test.cjs`), /hazard unguarded-write on stock:3/);
  });

  test("each client has its lines and flows, and the yard its methods", () =>
    endsWith(0, `${NODE_TEST} node/clients.test.mjs node/yard.test.mjs`));
});

test("package.json has the options, and the addresses to redirect", async (context) => {
  let reached = false;
  const teams = createServer((socket) => ((reached = true), socket.destroy())).listen(0, "127.0.0.1");
  await once(teams, "listening");
  const { port } = teams.address();
  const manifest = readFileSync("package.json", "utf8");
  context.after(() => (teams.close(), writeFileSync("package.json", manifest)));
  const set = (lockyard) => writeFileSync("package.json", `\uFEFF${JSON.stringify({ ...JSON.parse(manifest), lockyard })}`);

  set({ options: ["--audit-allow", "unguarded-write", "--requirepass", "two words"] });
  await endsWith(0, RUNNERS["node:test"]);
  set({ redirect: [`LocalHost:${port}`] });
  await endsWith(0, `${NODE_TEST} node/redirect.test.mjs`, { TEAMS_PORT: port });
  assert.ok(!reached);
  set({ options: "--nodes 5" });
  assert.match(await endsWith(1, RUNNERS["node:test"]), /cannot use "options" in package.json/);
});

describe("the mended suite", { concurrency: 2 }, () => {
  before(() => {
    for (const file of ["src/shop.ts", "built/shop.js"]) {
      writeFileSync(file, readFileSync(file, "utf8").replace(/(.*\/\/ the bug\n)(.*\n)/, "$2$1"));
    }
  });

  for (const [name, command] of Object.entries({ ...RUNNERS, Mocha: MOCHA })) test(`passes in ${name}`, () => endsWith(0, command));
});

test("the server dies with a test process that is killed", { timeout: 60_000 }, async () => {
  const program = "console.log(process.env.REDIS_PORT); process.kill(process.pid, 'SIGKILL')";
  const port = parseInt((await run(`node --require lockyard/node-test --eval "${program}"`)).output);
  assert.ok(port > 0);
  for (;;) {
    const socket = connect(port, "127.0.0.1");
    const error = await once(socket, "connect").catch((refusal) => refusal);
    socket.destroy();
    if (error.code === "ECONNREFUSED") return;
    await sleep(20);
  }
});

test("a server that cannot start says why, before any test", async () => {
  for (const [variables, reason] of [
    [{ LOCKYARD: "/no/such/binary" }, /lockyard: cannot run \/no\/such\/binary/],
    [{ LOCKYARD: "false" }, /false ended before it was ready/],
    [{ LOCKYARD_OPTIONS: "--nodez 5" }, /lockyard: .*nodez/],
  ]) {
    assert.match(await endsWith(1, "node --import lockyard/node-test node/shop.test.mjs", variables), reason);
  }
});

test("the command ends as the binary does", async () => {
  assert.match(await endsWith(0, "lockyard --version"), /lockyard \d/);
  await endsWith(7, "lockyard run -- sh -c 'exit 7'");
});
