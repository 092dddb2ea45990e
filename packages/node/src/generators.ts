// For an old target, a compiler turns an `async` function into a generator, and adds code to the file that drives it.
// Those frames are not the user's.

/** Of TypeScript, esbuild, Babel and SWC. Jest puts a prefix before some. */
const DRIVER = /(^|\.)(__awaiter|__async|asyncGeneratorStep|fulfilled|rejected|_next|_throw)$/;
const STARTER = /(^|\.)__a(waiter|sync)$/;

type Sites = readonly NodeJS.CallSite[];

/** Whether the frame resumes a generator: V8's own, or the two frames that stand for it in ES5. */
export function resumesGenerator(sites: Sites, index: number): boolean {
  const isStep = (at: number) => /(^|\.)step$/.test(nameAt(sites, at)) && /^(next|throw)$/.test(sites[at + 1]?.getMethodName() ?? "");
  return sites[index]?.getFileName() ? isStep(index) || isStep(index - 1) : sites[index]?.getTypeName() === "Generator";
}

/** For a frame beyond such a one. The driver's first step runs in the executor of a `new Promise`. */
export function drivesGenerator(sites: Sites, index: number): boolean {
  return DRIVER.test(nameAt(sites, index)) || nameAt(sites, index + 1) === "Promise";
}

/** Whether it is what is left of the `async` function. It has the name that the generator lacks, but no useful line. */
export function startsGenerator(sites: Sites, index: number): boolean {
  return STARTER.test(nameAt(sites, index - 1));
}

function nameAt(sites: Sites, index: number): string {
  return sites[index]?.getFunctionName() ?? "";
}
