// The project of packages/try. It unlocks one line too early.

export async function sell(redis, item) {
  await redis.set(`lock:stock:${item}`, crypto.randomUUID(), "PX", 60_000, "NX");
  const left = Number(await redis.get(`stock:${item}`));
  await redis.del(`lock:stock:${item}`);
  await redis.set(`stock:${item}`, left - 1);
}
