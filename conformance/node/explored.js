// Sells one item under the lock of the library that its argument names, for `lockyard explore`.

import Redis from "ioredis";
import { Mutex, Semaphore } from "redis-semaphore";
import Redlock from "redlock";

const [LOCK, STOCK, LEASE_MS] = ["lock:stock:7", "stock:7", 60_000];
const redis = new Redis(process.env.REDIS_URL);

async function sell(renew) {
  const left = await redis.get(STOCK);
  await renew?.();
  await redis.set(STOCK, left - 1);
}

async function sellHolding(lock) {
  await lock.acquire();
  try {
    await sell();
  } finally {
    await lock.release();
  }
}

const options = { lockTimeout: LEASE_MS, acquireTimeout: 500 };
const libraries = {
  async redlock() {
    const lock = await new Redlock([redis], { retryCount: 2 }).lock(LOCK, LEASE_MS);
    try {
      await sell(() => lock.extend(LEASE_MS));
    } finally {
      await lock.unlock();
    }
  },
  mutex: () => sellHolding(new Mutex(redis, LOCK, options)),
  semaphore: () => sellHolding(new Semaphore(redis, LOCK, 1, options)),
};

try {
  await redis.set(STOCK, 5);
  await libraries[process.argv[2]]();
} finally {
  await redis.quit();
}
