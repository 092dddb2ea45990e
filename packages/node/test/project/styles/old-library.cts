// Stands for a lock library that ships compiled for an old target.

import type { Shop } from "../src/shop.js";

export async function withLock<T>(shop: Pick<Shop, "lock" | "unlock">, item: number, work: () => Promise<T>): Promise<T> {
  const token = await shop.lock(item);
  try {
    return await work();
  } finally {
    await shop.unlock(item, token);
  }
}
