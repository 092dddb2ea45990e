// Undoes what a test staged, so that it cannot disturb the next.

import { channel } from "node:diagnostics_channel";
import { type Control, sendOnce } from "./control.js";
import { fieldOf, type Reply, type Word } from "./resp.js";

// Under Jest the tests' `yard` is in another copy of this package than the runner's, and a channel joins them.
const orders = channel("lockyard.orders");

/** A node can be in several of these states at once, and shows the first. */
const REMEDIES = { killed: "START", paused: "RESUME", lagging: "FAILOVER" };

interface Order {
  control: string;
  words: Word[];
  reply: Reply;
}

export function announceOrder(order: Order): void {
  orders.publish(order);
}

export class Restorer {
  /** What is staged outside a test, as in `beforeAll`, stays. */
  inTest = false;
  readonly #control: Control;
  readonly #addresses: { nodes: string[]; password: string | undefined };
  readonly #faults = new Set<Word>();
  readonly #nodes = new Set<number>();
  #clockChanged = false;
  #clockBetweenTests: Word | undefined;

  constructor(control: Control, addresses: { nodes: string[]; password: string | undefined }) {
    this.#control = control;
    this.#addresses = addresses;
    orders.subscribe(this.#note);
  }

  close(): void {
    orders.unsubscribe(this.#note);
  }

  async restore(): Promise<void> {
    for (const id of this.#faults) await this.#control.send("YARD.FAULT", "DEL", id);
    for (const index of this.#nodes) await this.#restoreNode(index);
    if (this.#clockChanged) await this.#control.send("YARD.CLOCK", (this.#clockBetweenTests ??= await this.#firstClock()));
    this.#faults.clear();
    this.#nodes.clear();
    this.#clockChanged = false;
  }

  readonly #note = (message: unknown): void => {
    const { control, words, reply } = message as Order;
    const [command, verb, subject = ""] = words;
    if (control !== this.#control.address) return;
    if (command === "YARD.CLOCK" && verb !== "ADVANCE") {
      if (this.inTest) this.#clockChanged = true;
      else this.#clockBetweenTests = verb;
    }
    if (!this.inTest) return;
    if (command === "YARD.NODE") this.#nodes.add(Number(subject));
    if (command === "YARD.FAULT" && verb === "ADD") this.#faults.add(Number(reply));
    if (command === "YARD.FAULT" && verb === "DEL") this.#faults.delete(subject);
  };

  async #restoreNode(index: number): Promise<void> {
    const status = async (field: string) => fieldOf(((await this.#control.send("YARD.NODE", "LIST")) as Reply[])[index], field);
    for (const [state, remedy] of Object.entries(REMEDIES)) {
      if ((await status("state")) === state) await this.#control.send("YARD.NODE", remedy, index);
    }
    // Behind Sentinels, a failover swaps the master's port with the replica's.
    if ((await status("address")) !== this.#addresses.nodes[index]) await this.#control.send("YARD.NODE", "FAILOVER", index);
  }

  async #firstClock(): Promise<Word> {
    const { nodes, password } = this.#addresses;
    const setting = await sendOnce(nodes[0] ?? "", password, ["CONFIG", "GET", "clock"]);
    return fieldOf(setting, "clock") === "frozen" ? "FREEZE" : "RESUME";
  }
}
