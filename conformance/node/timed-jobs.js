// For `cargo bench`: node timed-jobs.js PORT JOBS adds BullMQ jobs, and ends once all are completed.
import assert from "node:assert/strict";
import { Queue, Worker } from "bullmq";

const [port, jobs] = process.argv.slice(2).map(Number);
const connection = { host: "127.0.0.1", port };
const queue = new Queue(`mail-${process.pid}`, { connection });
const worker = new Worker(queue.name, async (job) => job.data.order, { connection, concurrency: 10 });

let completed = 0;
const allCompleted = new Promise((resolve, reject) => {
  worker.on("completed", () => ++completed === jobs && resolve());
  worker.on("failed", (job, error) => reject(error));
  worker.on("error", reject);
});
for (let order = 0; order < jobs; order++) await queue.add("send", { order });
await allCompleted;
assert.deepEqual(await queue.getJobCounts("completed", "failed"), { completed: jobs, failed: 0 });
await Promise.all([worker.close(), queue.close()]);
