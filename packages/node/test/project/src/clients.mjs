// One lock cycle through each client and lock library. A comment names the command that its line sends.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Mutex, RedlockMutex } from "redis-semaphore";

export async function withIoredis(redis, key, work) {
  while (!(await redis.set(key, randomUUID(), "PX", 60_000, "NX"))) await sleep(10); // ioredis take
  await work();
  await redis.del(key); // ioredis release
}

export async function withPipeline(redis, key, work) {
  const take = () => redis.pipeline().get("other").set(key, Buffer.from(randomUUID()), "PX", 60_000, "NX"); // pipeline take
  while (!(await take().exec())?.[1]?.[1]) await sleep(10);
  await work();
  await redis.multi().del(key).exec(); // pipeline release
}

export async function withNodeRedis(redis, key, work) {
  while (!(await redis.set(key, randomUUID(), { PX: 60_000, NX: true }))) await sleep(10); // node-redis take
  await work();
  await redis.multi().del(key).exec(); // node-redis release
}

export async function withNodeRedis3(redis, key, work) {
  const [set, del] = [redis.set, redis.del].map((method) => promisify(method).bind(redis));
  while (!(await set(key, Buffer.from(randomUUID()), "PX", 60_000, "NX"))) await sleep(10); // node-redis-3 take
  await work();
  await del(key); // node-redis-3 release
}

export async function withRedlock(redlock, key, work) {
  const lock = await redlock.lock(key, 60_000); // redlock take
  await work();
  await lock.unlock(); // redlock release
}

export async function withMutex(redis, key, work) {
  const mutex = new Mutex(redis, key, { lockTimeout: 60_000, acquireTimeout: 60_000 });
  await mutex.acquire(); // mutex take
  await work();
  await mutex.release(); // mutex release
}

export async function withRedlockMutex(clients, key) {
  const mutex = new RedlockMutex(clients, key, { lockTimeout: 60_000 });
  await mutex.acquire();
  await mutex.release();
}
