import { Cluster, Redis } from "ioredis";

/** Bounds every wait for something that should happen. Only a failing test waits this long. */
export const PATIENCE_MS = 60_000;

export const ON_LOCKYARD = process.env.SERVER_KIND === "lockyard";

/** By topology, the variable that says where it takes its controls. */
const VARIABLES = {
  standalone: "REDIS_ADDRESS",
  cluster: "CLUSTER_ADDRESS",
  "three nodes": "CLUSTER3_NODES",
  sentinel: "SENTINEL_CONTROL",
  "five nodes": "REDLOCK_CONTROL",
};
const redisOptions = { connectTimeout: PATIENCE_MS };

export function addressesOf(variable) {
  return process.env[variable].split(",").map((address) => {
    const [host, port] = address.split(":");
    return { host, port: Number(port) };
  });
}

/** A client of one node. Once that is down, commands fail instead of waiting for it. */
export function connectNode(address) {
  return new Redis({ ...address, ...redisOptions, retryStrategy: null });
}

export function connectControls(topology) {
  return connectNode(addressesOf(VARIABLES[topology])[0]);
}

export function connectIoredis(topology) {
  const [first] = addressesOf(VARIABLES[topology]);
  if (topology === "cluster" || topology === "three nodes") {
    return new Cluster([first], { redisOptions, slotsRefreshTimeout: PATIENCE_MS });
  }
  if (topology === "sentinel") {
    const sentinels = addressesOf("SENTINEL_ADDRESSES");
    return new Redis({ sentinels, name: process.env.SENTINEL_MASTER, ...redisOptions });
  }
  return new Redis({ ...first, ...redisOptions });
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
