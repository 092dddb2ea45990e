import { Control, sendOnce, splitAddress } from "./control.js";
import { type Filters, optionWords, type Orders, Trigger } from "./faults.js";
import { announcePorts } from "./ports.js";
import { fieldOf, type Reply, type Word } from "./resp.js";
import { announceOrder } from "./restore.js";

/** One node of a yard. */
export interface YardNode {
  readonly url: string;
  readonly host: string;
  readonly port: number;
  /** Drops its clients, refuses connections, and loses its keys. */
  kill(): Promise<void>;
  /** Brings a killed node back, empty. */
  start(): Promise<void>;
  /** Answers nothing until `resume`, while leases keep running out. */
  pause(): Promise<void>;
  resume(): Promise<void>;
  /** Its replica stops following. */
  lag(): Promise<void>;
  /** Promotes its replica, which loses every write since `lag`. */
  failover(): Promise<void>;
  /** Moves this node's clock alone. */
  advance(ms: number): Promise<void>;
}

/** @internal */
export interface Addresses {
  url: string;
  nodes: string[];
  sentinels: string[];
  control: string;
  password: string | undefined;
}

/**
 * A server's keys, clock and faults, as a test commands them. When the test ends, its faults are removed, its
 * nodes come back, and a clock that it froze runs again.
 */
export class Yard {
  readonly #addresses: () => Addresses;
  #control: Control | undefined;
  readonly #orders: Orders = {
    send: (...words) => this.#send(...words),
    sendApart: (...words) => sendOnce(this.#addresses().control, this.#addresses().password, words),
  };

  /** @internal */
  constructor(addresses: () => Addresses) {
    this.#addresses = addresses;
  }

  /** The first node's `redis://` URL. */
  get url(): string {
    return this.node(0).url;
  }

  get host(): string {
    return this.node(0).host;
  }

  get port(): number {
    return this.node(0).port;
  }

  get nodes(): YardNode[] {
    return this.#addresses().nodes.map((_, index) => this.node(index));
  }

  /** Under `--sentinel`. */
  get sentinels(): { host: string; port: number }[] {
    return this.#addresses().sentinels.map(splitAddress);
  }

  /** A node, numbered from 0. */
  node(index: number): YardNode {
    const { url, nodes } = this.#addresses();
    const address = nodes[index];
    if (!address) throw new RangeError(`lockyard: there is no node ${index}. The flag --nodes gives more than ${nodes.length}`);
    const order = (verb: string) => () => this.#order("YARD.NODE", verb, index);
    return {
      url: url.replace(/[^/@]*$/, address),
      ...splitAddress(address),
      kill: order("KILL"),
      start: order("START"),
      pause: order("PAUSE"),
      resume: order("RESUME"),
      lag: order("LAG"),
      failover: order("FAILOVER"),
      advance: (ms) => this.#order("YARD.CLOCK", "ADVANCE", ms, "NODE", index),
    };
  }

  /** Stops the server's clock. The clock of Node's timers goes on. */
  freeze(): Promise<void> {
    return this.#order("YARD.CLOCK", "FREEZE");
  }

  /** Restarts the clock, with no jump. */
  resume(): Promise<void> {
    return this.#order("YARD.CLOCK", "RESUME");
  }

  /** Moves the clock, and waits for all that falls due. */
  advance(ms: number): Promise<void> {
    return this.#order("YARD.CLOCK", "ADVANCE", ms);
  }

  /** Ends a key's lease now, as if it had run out. False if it has none. */
  async expire(key: string, options: { field?: string; node?: number } = {}): Promise<boolean> {
    return (await this.#send("YARD.EXPIRE", key, ...optionWords(options))) === 1;
  }

  /** This test provokes these findings on purpose, on keys like the glob. It fails if one does not come. */
  async expect(rules: string | readonly string[], options: { key?: string } = {}): Promise<void> {
    for (const rule of [rules].flat()) await this.#send("YARD.AUDIT", "EXPECT", rule, ...optionWords(options));
  }

  /** Before a command runs, or any if it is `*`. `EVAL` covers `EVALSHA` and `FCALL` too. */
  before(command: string, filters: Filters = {}): Trigger {
    return new Trigger(this.#orders, ["BEFORE", command], filters);
  }

  /** After a command has run, and before its reply. */
  after(command: string, filters: Filters = {}): Trigger {
    return new Trigger(this.#orders, ["AFTER", command], filters);
  }

  /** Runs `test` on a new yard with keys, a clock and faults of its own, and throws if it drew a finding there. */
  async withPrivateYard<T>(name: string, test: (yard: Yard) => T | PromiseLike<T>): Promise<T> {
    const { url, password } = this.#addresses();
    const nodes = (await this.#send("YARD.NEW", name)) as [string, ...string[]];
    const ports = await sendOnce(nodes[0], password, ["YARD.ADDRESSES"]);
    const [control, sentinels] = [fieldOf(ports, "control") as string, fieldOf(ports, "sentinels") as string[]];
    const own = new Yard(() => ({ url, nodes, sentinels, control, password }));
    announcePorts({ addresses: nodes, open: true });
    const [outcome] = await Promise.allSettled([(async () => await test(own))()]);
    announcePorts({ addresses: nodes, open: false });
    const explanation = await this.#send("YARD.DROP", name, "EXPLAIN");
    if (outcome.status === "rejected") throw outcome.reason;
    if (explanation !== "OK") throw new FindingError(String(explanation));
    return outcome.value;
  }

  async #order(...words: Word[]): Promise<void> {
    await this.#send(...words);
  }

  async #send(...words: Word[]): Promise<Reply> {
    const { control, password } = this.#addresses();
    if (this.#control?.address !== control) this.#control = new Control(control, password);
    const reply = await this.#control.send(...words);
    announceOrder({ control, words, reply });
    return reply;
  }
}

/** The auditor's explanation of what a test drew. */
export class FindingError extends Error {
  override name = "FindingError";

  constructor(explanation: string) {
    super(explanation.trimEnd());
    // The lines that matter are in the message. Ours would only mislead.
    this.stack = `${this.name}: ${this.message}`;
  }
}

/** @internal */
export function addressesIn(variables: Record<string, string | undefined>): Addresses {
  const { REDIS_URL: url, LOCKYARD_NODES: nodes, LOCKYARD_CONTROL: control, REDIS_PASSWORD: password } = variables;
  if (variables.LOCKYARD_WATCH) {
    throw new Error("lockyard: under `lockyard watch` the tests use a real Redis, which has no yard to command");
  }
  if (!url || !nodes || !control) {
    throw new Error("lockyard: there is no yard. Set the runner up with lockyard/vitest, lockyard/jest or lockyard/node-test");
  }
  return { url, nodes: nodes.split(","), sentinels: variables.LOCKYARD_SENTINEL?.split(",") ?? [], control, password };
}
