import { Redis } from "ioredis";
import { Shop } from "./shop.js";

async function work(): Promise<void> {
  const redis = new Redis(process.env.REDIS_URL ?? "");
  const shop = new Shop(redis);
  for (let round = 0; round < 10; round++) await shop.restock(9);
  redis.disconnect();
}

void work();
