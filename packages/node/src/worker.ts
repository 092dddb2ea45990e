// For a process that a test starts: `node --import lockyard/worker worker.js`.

import { joinYard } from "./worker-process.js";

joinYard();
