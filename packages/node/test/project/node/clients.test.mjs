import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import Redis4 from "@old/ioredis";
import redis3 from "@old/redis";
import { Redis } from "ioredis";
import Valkey from "iovalkey";
import { yard } from "lockyard";
import { createClient, createClientPool } from "redis";
import Redlock from "redlock";
import { withIoredis, withMutex, withNodeRedis, withNodeRedis3, withPipeline, withRedlock, withRedlockMutex } from "../src/clients.mjs";

const source = readFileSync("src/clients.mjs", "utf8").split("\n");
const twenty = Array.from({ length: 20 }, (_, index) => index);

function ioredis(context, options = {}, url = yard.url, Client = Redis) {
  const redis = new Client(url, options);
  context.after(() => redis.disconnect());
  return redis;
}

async function nodeRedis(context, create = createClient, url = yard.url) {
  const redis = create({ url });
  context.after(() => redis.destroy());
  await redis.connect();
  return redis;
}

function nodeRedis3(context, url = yard.url) {
  const redis = redis3.createClient(url);
  context.after(() => redis.end(true));
  return redis;
}

const smallPool = (options) => createClientPool(options, { maximum: 3, acquireTimeout: 0 });

const CLIENTS = {
  ioredis: async (context) => ["ioredis", withIoredis, ioredis(context)],
  "ioredis, auto-pipelining": async (context) => ["ioredis", withIoredis, ioredis(context, { enableAutoPipelining: true })],
  "ioredis, pipelines": async (context) => ["pipeline", withPipeline, ioredis(context)],
  "ioredis 4": async (context) => ["ioredis", withIoredis, ioredis(context, {}, yard.url, Redis4)],
  "ioredis 4, pipelines": async (context) => ["pipeline", withPipeline, ioredis(context, {}, yard.url, Redis4)],
  iovalkey: async (context) => ["ioredis", withIoredis, ioredis(context, {}, yard.url, Valkey)],
  "node-redis 3": async (context) => ["node-redis-3", withNodeRedis3, nodeRedis3(context)],
  "node-redis": async (context) => ["node-redis", withNodeRedis, await nodeRedis(context)],
  "node-redis, a pool": async (context) => ["node-redis", withNodeRedis, await nodeRedis(context, smallPool)],
  redlock: async (context) => ["redlock", withRedlock, new Redlock([ioredis(context)], { retryCount: -1, retryDelay: 10, retryJitter: 5 })],
  "redis-semaphore": async (context) => ["mutex", withMutex, ioredis(context)],
};

async function report(context) {
  return JSON.parse(await ioredis(context).call("YARD.AUDIT", "REPORT"));
}

/** The takes that won, and the releases that freed, on this key. */
async function cycleEvents(context, key) {
  const { locks } = await report(context);
  const events = locks.filter((lock) => lock.key.endsWith(key)).flatMap((lock) => lock.events);
  return events.filter((event) => ["acquired", "released"].includes(event.action));
}

for (const [index, [name, open]] of Object.entries(CLIENTS).entries()) {
  const releasesBlindly = !["redlock", "redis-semaphore"].includes(name);

  test(`${name}: among 20 flows, each hold has its own lines and its own flow`, async (context) => {
    const [mark, withLock, client] = await open(context);
    const key = `lock:many:${index}`;
    if (releasesBlindly) await yard.expect("blind-release");
    await Promise.all(twenty.map((flow) => withLock(client, key, () => sleep(flow % 3))));

    const events = await cycleEvents(context, key);
    assert.equal(events.length, 40);
    for (const { intent, sites } of events) {
      assert.equal(sites[0].file, "src/clients.mjs");
      assert.equal(sites[0].library?.split("/")[0], releasesBlindly ? undefined : name);
      assert.ok(source[sites[0].line - 1].endsWith(`// ${mark} ${intent}`), `${intent} at line ${sites[0].line}`);
    }
    const flows = (intent) => events.filter((event) => event.intent === intent).map((event) => event.sites[0].thread);
    assert.equal(new Set(flows("take")).size, 20);
    assert.deepEqual(flows("release"), flows("take"));
  });

  if (!releasesBlindly) continue;
  test(`${name}: a late DEL among other flows is a theft`, async (context) => {
    const [, withLock, client] = await open(context);
    const key = `lock:late:${index}`;
    await yard.expect(["blind-release", "stolen-release", "lease-overrun", "double-hold"]);
    await Promise.all(twenty.map((flow) => withLock(client, `${key}:${flow}`, () => sleep(1))));

    const [slowIn, slowOut, rivalIn, rivalOut] = [gate(), gate(), gate(), gate()];
    const slow = withLock(client, key, () => (slowIn.open(), slowOut.opened));
    await slowIn.opened;
    await yard.expire(key);
    const rival = withLock(client, key, () => (rivalIn.open(), rivalOut.opened));
    await rivalIn.opened;
    slowOut.open();
    await slow;
    rivalOut.open();
    await rival;
  });
}

function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { open, opened };
}

test("flows that wait for something else first are told apart", async (context) => {
  const redis = ioredis(context);
  await yard.expect("blind-release");
  const later = async (flow) => {
    await sleep((flow * 7) % 5);
    await withIoredis(redis, "lock:later:1", () => sleep(1));
  };
  await Promise.all(twenty.map(later));
  const flows = (await cycleEvents(context, "lock:later:1")).map((event) => event.sites[0].thread);
  for (let hold = 0; hold < 40; hold += 2) assert.equal(flows[hold + 1], flows[hold]);
  assert.ok(new Set(flows).size > 10, flows.join());
});

test("the attempts that a mutex sends to all its servers at once are of one flow", async (context) => {
  await withRedlockMutex([0, 1, 2].map((db) => ioredis(context, { db })), "spread:1");
  const flows = (await cycleEvents(context, "spread:1")).map((event) => event.sites[0].thread);
  assert.deepEqual(flows, Array(6).fill(flows[0]));
});

test("work that fans out under its lock draws nothing", async (context) => {
  const redis = await nodeRedis(context);
  const mutexes = ioredis(context);
  const count = async (key) => redis.set(key, Number(await redis.get(key)) + 1);
  const countBoth = () => withMutex(mutexes, "lock:totals:1", () => Promise.all([count("totals:1:a"), count("totals:1:b")]));
  await countBoth();
  await Promise.all(twenty.map(countBoth));
  assert.equal(await redis.get("totals:1:b"), "21");
});

test("nothing of ours is sent to another server", async (context) => {
  let sent = "";
  const other = createServer((socket) => {
    socket.on("data", (chunk) => (sent += chunk));
    socket.pipe(connect(yard.port, yard.host)).pipe(socket);
  }).listen(0, "127.0.0.1");
  await once(other, "listening");
  context.after(() => other.close());
  const url = `redis://127.0.0.1:${other.address().port}`;
  await ioredis(context, {}, url).get("through-ioredis");
  await (await nodeRedis(context, createClient, url)).get("through-node-redis");
  await ioredis(context, {}, url, Redis4).get("through-ioredis-4");
  await new Promise((resolve) => nodeRedis3(context, url).get("through-node-redis-3", resolve));
  assert.match(sent, /through-ioredis.*through-node-redis.*through-ioredis-4.*through-node-redis-3/s);
  assert.doesNotMatch(sent, /YARD/);
});
