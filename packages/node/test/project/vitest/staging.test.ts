import { Redis } from "ioredis";
import { yard } from "lockyard";
import { afterAll, expect, test } from "vitest";
import { Shop } from "../src/shop.js";

const [redis, rival] = [new Redis(yard.url), new Redis(yard.url)];
afterAll(() => Promise.all([redis.quit(), rival.quit()]));

test("a slow holder cannot release its successor", async () => {
  await yard.expect(["lease-overrun", "double-hold"]);
  const slow = await new Shop(redis).lock(1);
  await yard.advance(60_001);
  const successor = await new Shop(rival).lock(1);

  await new Shop(redis).unlock(1, slow);
  expect(await redis.get("lock:stock:1")).toBe(successor);
  await new Shop(rival).unlock(1, successor);
});

test("a restock keeps its lock until it has written", async () => {
  await yard.before("SET", { key: "stock:2" }).pause(
    () => new Shop(redis).restock(2),
    async () => expect(await rival.exists("lock:stock:2")).toBe(1),
  );
});
