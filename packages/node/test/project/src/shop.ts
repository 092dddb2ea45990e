import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";

// The compiler drops these, so a line is right only if the source map was used.
export type Item = number;
export type Token = string;

const RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then return redis.call('DEL', KEYS[1]) end return 0";

export class Shop {
  constructor(private readonly redis: Redis) {}

  async sell(item: Item): Promise<void> {
    const token = await this.lock(item);
    const stock = Number(await this.redis.get(`stock:${item}`));
    await this.unlock(item, token); // the bug
    await this.redis.set(`stock:${item}`, stock - 1); // sell writes
  }

  async restock(item: Item): Promise<void> {
    const token = await this.lock(item);
    const stock = Number(await this.redis.get(`stock:${item}`));
    await this.redis.set(`stock:${item}`, stock + 1);
    await this.unlock(item, token);
  }

  async lock(item: Item): Promise<Token> {
    const token = randomUUID();
    while (!(await this.redis.set(`lock:stock:${item}`, token, "PX", 60_000, "NX"))) await sleep(10); // locks
    return token;
  }

  async unlock(item: Item, token: Token): Promise<void> {
    await this.redis.eval(RELEASE, 1, `lock:stock:${item}`, token); // unlocks
  }
}
