// Makes the `YARD.FROM` that goes before a command, and says who sent it.

import { createHash } from "node:crypto";
import { carryFlow, currentResumption, currentTest, flowOf } from "./flows.js";
import { encode } from "./resp.js";
import { type Frame, readStack, type Stack } from "./stack.js";

const HOUSEKEEPING = /^(hello|auth|client|info|ping|select|quit|cluster|readonly|asking|script|yard\..*)$/i;
/** Past this many, the oldest is forgotten, and its retries have no line. */
const ATTEMPTS_MAX = 4096;

/** What only the runner knows. */
export const runner = {
  testFile: "",
  inSetUp: (): boolean => false,
};

/** The latest scripts and SETs of lock libraries, by their arguments, among which is the holder's token. */
const attempts = new Map<string, { frame: Frame; from: string }>();

let onBehalfOf: string | undefined;

/** Gives a way to run code later for whoever is calling `hook` now, as a pool does once it has a connection. */
export function carrySender(hook: (...args: never[]) => unknown): <T>(work: () => T) => T {
  const from = describeSender("", [], hook);
  const inFlow = carryFlow();
  return (work) => {
    const outer = onBehalfOf;
    onBehalfOf = from;
    try {
      return inFlow(work);
    } finally {
      onBehalfOf = outer;
    }
  };
}

/** The bytes to write before this command, which `hook` was called for. Empty if it needs none. */
export function describeSender(command: string, args: readonly unknown[], hook: (...args: never[]) => unknown): string {
  if (HOUSEKEEPING.test(command)) return "";
  const stack = readStack(hook);
  const [frame] = stack.frames;
  if (onBehalfOf !== undefined && (!frame || frame.awaiting)) return onBehalfOf;
  // A lock library sends one attempt to each node, again after NOSCRIPT, and again from a timer. All are its caller's.
  const attempt = stack.inLockLibrary ? attemptKey(command, args) : undefined;
  const earlier = attempt === undefined ? undefined : attempts.get(attempt);
  if (earlier && (!frame || frame === earlier.frame)) return earlier.from;
  if (!frame) return encode(["YARD.FROM", "", "", "library", "", "", 0, "", "", `\n${stack.library}`]);

  const from = describe(stack, frame);
  if (attempt !== undefined) {
    attempts.set(attempt, { frame, from });
    if (attempts.size > ATTEMPTS_MAX) attempts.delete(attempts.keys().next().value ?? "");
  }
  return from;
}

function describe({ frames, entry, library, inTimer, hidesCallers, libraryHidesCallers }: Stack, frame: Frame): string {
  // If all the frames are in files of tests, those may hold the code under test too. It has names.
  const isAllTestCode = frames.every(isTestCode);
  const isSetUp = isAllTestCode && runner.inSetUp();
  const lastOfApplication = isSetUp ? -1 : frames.findLastIndex((each) => !(isAllTestCode ? isTests(each) : isTestCode(each)));
  const throughApplication = lastOfApplication >= 0;
  const outermost = frames.at(-1) ?? frame;
  const calledByTest = isTests(outermost) && !outermost.awaiting;
  const flow = flowOf({ calledByTest, calledByTimer: inTimer, throughApplication });

  const origin = throughApplication ? "app" : isSetUp ? "setup" : "test";
  if (!libraryHidesCallers || flow.place === undefined) {
    flow.place = placeOfCall(frames[lastOfApplication + 1] ?? outermost, hidesCallers);
  }
  const call = throughApplication && flow.id ? `${currentTest()}:${flow.call ?? 0}:${flow.place}` : "";
  const methods = [entry, frame.name, frames[1]?.name].filter(Boolean).join(" ");
  const outer = frames[1] && !isTests(frames[1]) ? ` ${frames[1].line} ${frames[1].file}` : "";
  const called = isTests(outermost) ? (frames.findLast((each) => !isTests(each))?.name ?? "") : "";
  const further = `${called}${outer}\n${library}`;
  return encode(["YARD.FROM", flow.id, flow.name, origin, call, frame.file, frame.line, frame.name, methods, further]);
}

function isTestCode(frame: Frame): boolean {
  return frame.isTestCode || frame.script === runner.testFile;
}

/** The test's function and the lambdas in it have no names. */
function isTests(frame: Frame): boolean {
  return isTestCode(frame) && frame.name === "";
}

/** A frame that may be a test's makes a call from each line. Any other is itself the call, as a request's handler is. */
function placeOfCall(frame: Frame, isGenerator: boolean): string {
  return `${frame.file}:${isTestCode(frame) || (frame.name === "" && !isGenerator) ? frame.line : frame.name}`;
}

function attemptKey(command: string, [script, ...rest]: readonly unknown[]): string | undefined {
  const words = rest.flat().join(" ");
  // A mutex may keep its token for its next hold, so only attempts that are sent at once are one.
  if (/^set$/i.test(command)) return `${currentResumption()} ${String(script)} ${words}`;
  if (/^evalsha$/i.test(command)) return `${String(script)} ${words}`;
  if (/^eval$/i.test(command)) return `${createHash("sha1").update(String(script)).digest("hex")} ${words}`;
  return undefined;
}
