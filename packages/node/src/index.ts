import { addressesIn, Yard } from "./yard.js";

export type { Fault, Filters, Trigger } from "./faults.js";
export type { Yard, YardNode } from "./yard.js";
export { FindingError } from "./yard.js";

/** The yard of this test file, and of the processes that its tests start. */
export const yard: Yard = new Yard(() => addressesIn(process.env));
