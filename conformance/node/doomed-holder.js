// Takes the named library's lock, tells its parent when it began to, and waits to be killed.

import { libraries, SHORT_LEASE_MS } from "./locks.js";

const library = libraries[process.argv[2]];
const client = await library.connect("standalone");
await client.ping();
const began = Date.now();
await library.acquire(client, SHORT_LEASE_MS);
process.send(began);
process.on("disconnect", () => process.exit(1));
