// The same tests for each runner. They also show that the package's types compile.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { Redis } from "ioredis";
import { yard } from "lockyard";
import { Shop } from "./shop.js";

// Made as the module loads, as an application's client often is.
export const redis = new Redis(process.env.REDIS_URL ?? "");
export const shop = new Shop(redis);

export async function contendWithWorker(): Promise<void> {
  const exit = once(fork("built/worker.js"), "exit");
  for (let round = 0; round < 10; round++) await shop.restock(9);
  assert.equal((await exit)[0], 0);
  assert.equal(await redis.get("stock:9"), "20");
}

export async function outliveLease(): Promise<void> {
  await yard.expect("lease-overrun", { key: "lock:stock:8" });
  const token = await shop.lock(8);
  await yard.advance(60_001);
  await shop.unlock(8, token);
}

export async function sellThrough(withLock: <T>(locks: Shop, item: number, work: () => Promise<T>) => Promise<T>): Promise<void> {
  const stock = await withLock(shop, 3, async () => Number(await redis.get("stock:3")));
  await redis.set("stock:3", stock - 1);
}
