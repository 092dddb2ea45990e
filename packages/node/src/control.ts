import { connect, type Socket } from "node:net";
import { decode, encode, type Reply, type Word } from "./resp.js";

/** A connection for `YARD.*` commands. It keeps the process alive only while a reply is due. */
export class Control {
  readonly address: string;
  readonly #socket: Socket;
  readonly #waiting: ((reply: Reply) => void)[] = [];
  #input: Buffer = Buffer.alloc(0);
  #failure: Error | undefined;

  constructor(address: string, password: string | undefined) {
    this.address = address;
    this.#socket = connect({ ...splitAddress(address), noDelay: true }).unref();
    this.#socket.on("data", (chunk) => this.#receive(chunk));
    this.#socket.on("error", (error) => this.#fail(`the connection to ${address} failed: ${error.message}`));
    this.#socket.on("close", () => this.#fail(`the connection to ${address} is closed`));
    // A wrong password shows in the next reply.
    if (password) this.send("AUTH", password).catch(() => undefined);
  }

  async send(...words: Word[]): Promise<Reply> {
    const reply =
      this.#failure ??
      (await new Promise<Reply>((resolve) => {
        this.#waiting.push(resolve);
        this.#socket.ref().write(encode(words));
      }));
    // Made here, so that its stack leads to the caller.
    if (reply instanceof Error) throw new Error(`lockyard: ${words[0]}: ${reply.message}`);
    return reply;
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(chunk: Buffer): void {
    this.#input = this.#input.length > 0 ? Buffer.concat([this.#input, chunk]) : chunk;
    for (let next; this.#input.length > 0 && (next = decode(this.#input)); ) {
      this.#input = this.#input.subarray(next[1]);
      this.#waiting.shift()?.(next[0]);
    }
    if (this.#waiting.length === 0) this.#socket.unref();
  }

  #fail(reason: string): void {
    this.#failure ??= new Error(reason);
    for (const resolve of this.#waiting.splice(0)) resolve(this.#failure);
  }
}

/** Sends one command, on a connection of its own. */
export function sendOnce(address: string, password: string | undefined, words: Word[]): Promise<Reply> {
  const control = new Control(address, password);
  return control.send(...words).finally(() => control.close());
}

export function splitAddress(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(":");
  return { host: address.slice(0, colon).replace(/^\[|\]$/g, ""), port: Number(address.slice(colon + 1)) };
}
