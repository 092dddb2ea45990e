import type { Word } from "./resp.js";

/** How long to wait for a request to come, unless the test says otherwise. It is under the runners' 5 s for a test. */
const WAIT_MS = 4000;

/** Narrows the requests that a fault acts on. */
export interface Filters {
  /** A glob for any of the request's keys. */
  key?: string;
  /** A glob for the script's source. */
  script?: string;
  /** The connection's `CLIENT SETNAME`. */
  client?: string;
  node?: number;
  /** Lets this many requests pass first. */
  skip?: number;
  /** Fires this many times, and not once. 0 is for always. */
  times?: number;
}

/** A fault rule that has been added. It lasts until the test ends. */
export interface Fault {
  /** Waits until it has fired, and throws if it has not within the time. */
  wait(timeoutMs?: number): Promise<void>;
  remove(): Promise<void>;
}

/** @internal */
export interface Orders {
  send(...words: Word[]): Promise<unknown>;
  /** For an order that occupies its connection. */
  sendApart(...words: Word[]): Promise<unknown>;
}

/** Just before or after some requests. Each method adds a fault that acts then. The test fails if it never fires. */
export class Trigger {
  readonly #orders: Orders;
  readonly #when: Word[];
  readonly #filters: Word[];

  /** @internal */
  constructor(orders: Orders, when: Word[], filters: Filters) {
    this.#orders = orders;
    this.#when = when;
    this.#filters = optionWords(filters);
  }

  /** Closes the connection. After a command, that loses its reply. */
  disconnect(): Promise<Fault> {
    return this.#add("DISCONNECT");
  }

  /** Ends the leases on the request's keys. */
  expire(): Promise<Fault> {
    return this.#add("EXPIRE");
  }

  /** Answers with this error, such as `READONLY replica`. */
  error(text: string): Promise<Fault> {
    return this.#add("ERROR", text);
  }

  /** Makes the request wait, in real time. */
  delay(ms: number): Promise<Fault> {
    return this.#add("DELAY", ms);
  }

  /** Moves the yard's clock. */
  advance(ms: number): Promise<Fault> {
    return this.#add("ADVANCE", ms);
  }

  /**
   * Starts `action`, pauses its request until `meanwhile` has ended, and gives the action's result.
   * The whole connection waits with the request, so `meanwhile` needs a client of its own.
   */
  async pause<T>(action: () => T | PromiseLike<T>, meanwhile: () => unknown, timeoutMs?: number): Promise<T> {
    const hold = await this.#add("HOLD");
    const result = (async () => await action())();
    try {
      const held = hold.wait(timeoutMs);
      await Promise.race([held, result.then(() => held)]);
      await meanwhile();
    } finally {
      await hold.remove();
    }
    return result;
  }

  async #add(...action: Word[]): Promise<Fault> {
    const rule = [...this.#when, ...action, ...this.#filters];
    const id = Number(await this.#orders.send("YARD.FAULT", "ADD", ...rule));
    return {
      wait: async (timeoutMs = WAIT_MS) => {
        if ((await this.#orders.sendApart("YARD.FAULT", "WAIT", id, timeoutMs)) === 1) return;
        throw new Error(`lockyard: no request matched \`${rule.join(" ")}\` in ${timeoutMs} ms`);
      },
      remove: async () => {
        await this.#orders.send("YARD.FAULT", "DEL", id);
      },
    };
  }
}

/** @internal Each name and its value. The server refuses a name that it does not know. */
export function optionWords(options: object): Word[] {
  return Object.entries(options).flatMap(([name, value]: [string, Word?]) => (value === undefined ? [] : [name, value]));
}
