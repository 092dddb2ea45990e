// A BullMQ worker that dies in the middle of its first job. Its arguments are the queue and the
// lease of the job's lock.

import { Worker } from "bullmq";
import { addressesOf } from "./clients.js";

new Worker(process.argv[2], () => process.kill(process.pid, "SIGKILL"), {
  connection: addressesOf("REDIS_ADDRESS")[0],
  lockDuration: Number(process.argv[3]),
  skipStalledCheck: true,
});
process.on("disconnect", () => process.exit(1));
