// Each library's lock, set up as the tests use it.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { Mutex, Semaphore } from "redis-semaphore";
import Redlock from "redlock";
import { connectIoredis, connectNodeRedis, ON_LOCKYARD, PATIENCE_MS } from "./clients.js";

export const NAME = "job-lock";
// Only a holder that is about to be killed takes a lease that can run out.
export const LONG_LEASE_MS = 600_000;
// The killed holder's lease is waited out for this long. Where the clock can skip the rest it is
// longer, so that no stall of the machine ends it before the kill and changes what the auditor sees.
export const WAITED_MS = 500;
export const SHORT_LEASE_MS = ON_LOCKYARD ? 20_000 : WAITED_MS;
const RETRY_MS = 5;

export function newRedlock(redis, retryCount = PATIENCE_MS / RETRY_MS) {
  return new Redlock([redis], { retryCount, retryDelay: RETRY_MS, retryJitter: RETRY_MS });
}

export function semaphoreOptions(overrides) {
  return {
    lockTimeout: LONG_LEASE_MS,
    acquireTimeout: PATIENCE_MS,
    retryInterval: RETRY_MS,
    ...overrides,
  };
}

/** The lock that people write for themselves on node-redis. */
export class PlainLock {
  token = randomUUID();

  constructor(client) {
    this.client = client;
  }

  async tryAcquire(leaseMs) {
    const options = { condition: "NX", expiration: { type: "PX", value: leaseMs } };
    return (await this.client.set(NAME, this.token, options)) === "OK";
  }

  renew(leaseMs) {
    return this.#ifHeld("redis.call('pexpire', KEYS[1], ARGV[2])", String(leaseMs));
  }

  release() {
    return this.#ifHeld("redis.call('del', KEYS[1])");
  }

  async #ifHeld(action, ...rest) {
    const script = `if redis.call('get', KEYS[1]) == ARGV[1] then return ${action} else return 0 end`;
    const reply = await this.client.eval(script, { keys: [NAME], arguments: [this.token, ...rest] });
    return reply === 1;
  }
}

async function holding(lock) {
  await lock.acquire();
  return () => lock.release();
}

const onIoredis = { connect: connectIoredis, close: (redis) => redis.disconnect() };

/** By library: `acquire` waits for the lock, and resolves to the way to release it. */
export const libraries = {
  redlock: {
    ...onIoredis,
    async acquire(redis, leaseMs) {
      const lock = await newRedlock(redis).lock(NAME, leaseMs);
      return () => lock.unlock();
    },
  },
  "redis-semaphore Mutex": {
    ...onIoredis,
    acquire: (redis, lockTimeout) =>
      holding(new Mutex(redis, NAME, semaphoreOptions({ lockTimeout }))),
  },
  "redis-semaphore Semaphore": {
    ...onIoredis,
    // The auditor does not read a sorted set's scores, so it knows of no lease here.
    leaksUnseen: true,
    acquire: (redis, lockTimeout) =>
      holding(new Semaphore(redis, NAME, 1, semaphoreOptions({ lockTimeout }))),
  },
  "node-redis": {
    connect: connectNodeRedis,
    close: (client) => client.destroy(),
    async acquire(client, leaseMs) {
      const lock = new PlainLock(client);
      while (!(await lock.tryAcquire(leaseMs))) await sleep(RETRY_MS);
      return async () => assert.ok(await lock.release());
    },
  },
};
