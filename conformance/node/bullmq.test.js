import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { Queue, QueueEvents, Worker } from "bullmq";
import { addressesOf, ON_LOCKYARD, PATIENCE_MS } from "./clients.js";
import { story } from "./fixture.js";

const QUEUE = "mail";
// Where the clock can be moved, the lease is too long for a slow machine to outlast.
const DOOMED_LEASE_MS = ON_LOCKYARD ? 600_000 : 500;
const connection = addressesOf("REDIS_ADDRESS")[0];

/** Runs `body` with a queue, and a function that works until the given jobs have results. */
async function withQueue(body) {
  const queue = new Queue(QUEUE, { connection });
  const events = new QueueEvents(QUEUE, { connection, lastEventId: "0" });
  const work = async (jobs, processor) => {
    const options = { connection, lockDuration: PATIENCE_MS, stalledInterval: 100 };
    const worker = new Worker(QUEUE, processor, options);
    try {
      return await Promise.all(jobs.map((job) => job.waitUntilFinished(events, PATIENCE_MS)));
    } finally {
      await worker.close();
    }
  };
  try {
    await body(queue, work);
  } finally {
    await Promise.all([events.close(), queue.close()]);
  }
}

story("BullMQ: jobs finish, one after a retry", () =>
  withQueue(async (queue, work) => {
    const options = { attempts: 2, backoff: { type: "fixed", delay: 50 } };
    const jobs = await queue.addBulk([
      { name: "succeeds", opts: options },
      { name: "fails", opts: options },
    ]);
    const attempts = await work(jobs, async (job) => {
      if (job.name === "fails" && job.attemptsMade === 0) throw new Error("the first try fails");
      return job.attemptsStarted;
    });
    assert.deepEqual(attempts, [1, 2]);
    assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 2, failed: 0 });
  }),
);

story("BullMQ: a crashed worker's job goes to the next", (redis, context, yard) =>
  withQueue(async (queue, work) => {
    await yard.send("YARD.AUDIT", "EXPECT", "leaked-lock");
    const job = await queue.add("crashes", {});
    const script = new URL("doomed-worker.js", import.meta.url);
    const doomed = fork(script, [QUEUE, String(DOOMED_LEASE_MS)], { execArgv: [] });
    context.after(() => doomed.kill());
    assert.deepEqual(await once(doomed, "exit"), [null, "SIGKILL"]);
    assert.equal(await job.getState(), "active");

    await yard.send("YARD.CLOCK", "ADVANCE", DOOMED_LEASE_MS);
    assert.deepEqual(await work([job], async (taken) => taken.stalledCounter), [1]);
  }),
);
