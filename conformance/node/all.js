// Every test file in one process, so that the tests run one at a time and libraries load once.

import { readdirSync } from "node:fs";
import { ON_LOCKYARD } from "./clients.js";

for (const file of readdirSync(import.meta.dirname)) {
  if (file.endsWith(".test.js")) await import(`./${file}`);
}
if (ON_LOCKYARD) await import("./topologies.lockyard.js");
