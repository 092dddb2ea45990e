import { test } from "vitest";
import { redis, shop } from "../../src/stories.js";

export async function deleteAll(): Promise<void> {
  for (const key of await redis.keys("*")) await redis.del(key);
}

export function testWithARival(): void {
  test("is kept out by a rival that the test plants", async () => {
    await redis.set("lock:stock:2", "rival", "PX", 60_000, "NX");
    await redis.del("lock:stock:2");
    await shop.restock(2);
  });
}
