import { Cluster, Redis } from "ioredis";

/** Bounds every wait for something that should happen. Only a failing test waits this long. */
export const PATIENCE_MS = 60_000;

export function connectIoredis(topology) {
  const redisOptions = { connectTimeout: PATIENCE_MS };
  if (topology === "cluster") {
    const seeds = [`redis://${process.env.CLUSTER_ADDRESS}`];
    return new Cluster(seeds, { redisOptions, slotsRefreshTimeout: PATIENCE_MS });
  }
  return new Redis(`redis://${process.env.REDIS_ADDRESS}`, redisOptions);
}

export async function connectNodeRedis(topology) {
  // Loading it takes a good part of a second, which the other libraries' tests need not pay.
  const { createClient, createCluster } = await import("redis");
  const defaults = {
    socket: { connectTimeout: PATIENCE_MS },
    commandOptions: { timeout: PATIENCE_MS },
  };
  const client =
    topology === "cluster"
      ? createCluster({ rootNodes: [{ url: `redis://${process.env.CLUSTER_ADDRESS}` }], defaults })
      : createClient({ url: `redis://${process.env.REDIS_ADDRESS}`, ...defaults });
  await client.connect();
  return client;
}
