import { join, relative } from "node:path";
import { hookClients } from "./clients.js";
import { Companion } from "./companion.js";
import { Control } from "./control.js";
import { beginTest } from "./flows.js";
import { announcePorts } from "./ports.js";
import { redirect } from "./redirect.js";
import { Restorer } from "./restore.js";
import { runner } from "./sender.js";
import { readSettings } from "./settings.js";
import { forgetScripts } from "./stack.js";
import { addressesIn, FindingError } from "./yard.js";

type Variables = Record<string, string | undefined>;

/** The run of one test file: it has the server, and marks the tests. Each runner's set-up drives one. */
export class TestFile {
  /** The variables that point an application at the server. They are set in `process.env` until `close`. */
  readonly variables: Variables;
  readonly #companion: Companion;
  readonly #replaced: Variables;
  /** There is none under `lockyard watch`. */
  readonly #yard: { nodes: string[]; control: Control; restorer: Restorer } | undefined;
  #name = "";
  #running = 0;
  #overlapping = false;
  /** What tests that ran at once drew. It fails the file, since it may be any one's. */
  #unclaimed = "";

  constructor(path: string) {
    this.enter(path);
    const settings = readSettings();
    const report = join("test-results", "lockyard", `${this.#name.replace(/[\\/{}]+/g, "-")}.html`);
    this.#companion = new Companion(["--report", report, ...settings.options]);
    this.variables = this.#companion.variables;
    this.#replaced = setVariables(process.env, this.variables);
    if (this.#companion.watching) return;

    const addresses = addressesIn(this.variables);
    const control = new Control(addresses.control, addresses.password);
    this.#yard = { nodes: addresses.nodes, control, restorer: new Restorer(control, addresses) };
    hookClients();
    redirect(settings.redirect, addresses.nodes);
    announcePorts({ addresses: addresses.nodes, open: true });
  }

  /** Goes on to another file, with the same server. */
  enter(path: string): void {
    this.#name = relative(process.cwd(), path) || "tests";
    runner.testFile = path;
    forgetScripts();
  }

  /** Call this before the test's set-up. */
  async begin(title: string): Promise<void> {
    if (!this.#yard || (this.#running++ > 0 && this.#overlapping)) return;
    this.#overlapping = this.#running > 1;
    this.#yard.restorer.inTest = true;
    if (!this.#overlapping) beginTest();
    const name = `${this.#name} > ${this.#overlapping ? "(concurrent tests)" : title}`;
    await this.#yard.control.send("YARD.TEST", "BEGIN", name);
  }

  /** Call this after its tear-down. It throws what the test drew, unless that may have been another test's. */
  async end(): Promise<void> {
    if (!this.#yard || --this.#running > 0) return;
    const { control, restorer } = this.#yard;
    const alone = !this.#overlapping;
    restorer.inTest = false;
    const explanation = await control.send("YARD.TEST", "END", "EXPLAIN");
    await restorer.restore();
    if (explanation === "OK") return;
    if (alone) throw new FindingError(String(explanation));
    this.#unclaimed += `${String(explanation)}\n`;
  }

  /** Throws what the file's concurrent tests drew, and leaves the server running. */
  leave(): void {
    const unclaimed = this.#unclaimed;
    this.#unclaimed = "";
    if (unclaimed) throw new FindingError(unclaimed);
  }

  /** Throws the findings that no test was failed for. The server stays until `close`, or until the process ends. */
  finish(): void {
    const { failed, text } = this.#companion.conclude();
    if (failed) this.#unclaimed += text;
    else if (text) process.stderr.write(`${text}\n`);
    this.leave();
  }

  close(): void {
    this.#yard?.restorer.close();
    announcePorts({ addresses: this.#yard?.nodes ?? [], open: false });
    this.#companion.stop();
    setVariables(process.env, this.#replaced);
  }
}

/** Sets and unsets variables, and gives what they were. */
export function setVariables(environment: Variables, variables: Variables): Variables {
  const replaced: Variables = {};
  for (const [name, value] of Object.entries(variables)) {
    replaced[name] = environment[name];
    if (value === undefined) Reflect.deleteProperty(environment, name);
    else environment[name] = value;
  }
  return replaced;
}
