// Reads the call stack, with the frames that await it, and finds the user's frames in it.

import { findSourceMap } from "node:module";
import { isAbsolute, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { drivesGenerator, resumesGenerator, startsGenerator } from "./generators.js";

/** Enough to reach the test through a client, a lock library and an application. More costs time. */
const FRAMES_MAX = 64;
const LIBRARY_FOLDER = `${sep}node_modules${sep}`;
const CLIENT = /node_modules.(@[^\\/]+.)?(ioredis|iovalkey|redis|@redis|bluebird|standard-as-callback)[\\/]/;
const LOCK_LIBRARY = /node_modules.(@[^\\/]+.)?(redlock|redis-semaphore)[\\/]/;
/** Mocha starts each test from a timer, which then carries on no one's work. */
const RUNNER = /node_modules.mocha[\\/]/;
const TEST_CODE = /(^|[\\/])(tests?|__tests__)[\\/]|\.(test|spec)\.\w+$/;

export interface Frame {
  /** The file that ran. */
  script: string;
  /** The file that the user wrote, relative to the project. */
  file: string;
  line: number;
  /** `Class.method`, or empty if the function has no name. */
  name: string;
  /** By its file's name or folder. */
  isTestCode: boolean;
  /** It awaits the code that runs, and is not running itself. */
  awaiting: boolean;
}

export interface Stack {
  /** The user's frames, innermost first. */
  frames: Frame[];
  /** The library's method that the innermost of them called. */
  entry: string;
  /** The innermost line of a library other than the client, or empty. */
  library: string;
  inLockLibrary: boolean;
  inTimer: boolean;
  /** The outermost frame is an `async` function that was compiled to a generator, so what awaits it does not show. */
  hidesCallers: boolean;
  /** It is a library's function that was compiled so, and the outermost frame is a callback that it was given. */
  libraryHidesCallers: boolean;
}

type ScriptKind = "client" | "lock library" | "library" | "runner" | "timers" | "runtime" | Map<number, Frame | null>;

/** For each script, what it is. For the user's, the frames seen so far, since mapping one is slow. */
const scripts = new Map<string, ScriptKind>();

/** A runner in watch mode loads changed files under the same names. */
export function forgetScripts(): void {
  scripts.clear();
}

/** The stack below `hook`. */
export function readStack(hook: (...args: never[]) => unknown): Stack {
  const stack: Stack = {
    frames: [],
    entry: "",
    library: "",
    inLockLibrary: false,
    inTimer: false,
    hidesCallers: false,
    libraryHidesCallers: false,
  };
  let entry: NodeJS.CallSite | undefined;
  const sites = callSites(hook);
  for (const [index, site] of sites.entries()) {
    const kind = kindOf(site.getFileName() ?? "");
    if (kind === "runner") break;
    if (stack.frames.length > 0 && resumesGenerator(sites, index)) {
      stack.hidesCallers = true;
      stack.libraryHidesCallers = kindOf(sites[index - 1]?.getFileName() ?? "") === "library";
    } else if (typeof kind !== "string") {
      if (stack.hidesCallers && drivesGenerator(sites, index)) continue;
      const frame = frameAt(site, kind);
      const generator = stack.hidesCallers && startsGenerator(sites, index) && stack.frames.pop();
      if (frame) stack.frames.push(generator ? { ...generator, name: frame.name } : frame);
      stack.hidesCallers = stack.libraryHidesCallers = false;
    } else if (kind === "timers") {
      stack.inTimer = true;
    } else if (kind !== "runtime" && stack.frames.length === 0) {
      entry = site;
      if (kind !== "client") stack.library ||= placeInLibrary(site);
      stack.inLockLibrary ||= kind === "lock library";
    }
  }
  if (stack.frames.length > 0) stack.entry = (entry && nameOf(entry)) || "Redis.command";
  return stack;
}

function callSites(hook: (...args: never[]) => unknown): NodeJS.CallSite[] {
  const { prepareStackTrace, stackTraceLimit } = Error;
  const holder = { stack: [] };
  Error.prepareStackTrace = (_, sites) => sites;
  Error.stackTraceLimit = FRAMES_MAX;
  Error.captureStackTrace(holder, hook);
  const sites: unknown = holder.stack;
  Error.prepareStackTrace = prepareStackTrace;
  Error.stackTraceLimit = stackTraceLimit;
  // While another stack is being formatted, V8 gives text.
  return Array.isArray(sites) ? (sites as NodeJS.CallSite[]) : [];
}

function kindOf(script: string): ScriptKind {
  let kind = scripts.get(script);
  if (!kind) {
    const path = toPath(script);
    if (script === "node:internal/timers") kind = "timers";
    else if (!isAbsolute(path) || path.startsWith(__dirname + sep)) kind = "runtime";
    else if (RUNNER.test(path)) kind = "runner";
    else if (CLIENT.test(path)) kind = "client";
    else if (LOCK_LIBRARY.test(path)) kind = "lock library";
    else kind = path.includes(LIBRARY_FOLDER) ? "library" : new Map();
    scripts.set(script, kind);
  }
  return kind;
}

/** Such as `bull/lib/job.js:337`. */
function placeInLibrary(site: NodeJS.CallSite): string {
  return `${site.getFileName()?.split(/node_modules[\\/]/).at(-1)}:${site.getLineNumber()}`;
}

function frameAt(site: NodeJS.CallSite, known: Map<number, Frame | null>): Frame | null {
  const awaiting = site.isAsync();
  const key = site.getPosition() * 2 + Number(awaiting);
  let frame = known.get(key);
  if (frame === undefined) {
    const source = sourceOf(site);
    const file = source ? relative(process.cwd(), source.path) : "";
    // A bundle's map may lead into a library.
    frame =
      source && !source.path.includes(LIBRARY_FOLDER)
        ? {
            script: toPath(site.getFileName() ?? ""),
            file,
            line: source.line,
            name: nameOf(site),
            isTestCode: TEST_CODE.test(file),
            awaiting,
          }
        : null;
    known.set(key, frame);
  }
  return frame;
}

/** Each runner applies its source maps as it formats a stack, so it is asked to format this frame. */
function sourceOf(site: NodeJS.CallSite): { path: string; line: number } | undefined {
  const format = Error.prepareStackTrace as typeof Error.prepareStackTrace | undefined;
  if (format) {
    const [, file, line] = /\n\s*at (?:async )?(?:.*? \()?(.+):(\d+):\d+\)?\s*$/.exec(String(format(new Error(), [site]))) ?? [];
    return file ? { path: toPath(file), line: Number(line) } : undefined;
  }
  const [script, line, column] = [site.getFileName() ?? "", site.getLineNumber() ?? 0, site.getColumnNumber() ?? 0];
  const mapped = findSourceMap(script)?.findEntry(line - 1, column - 1);
  return mapped && "originalSource" in mapped
    ? { path: toPath(mapped.originalSource), line: mapped.originalLine + 1 }
    : { path: toPath(script), line };
}

function nameOf(site: NodeJS.CallSite): string {
  const name = site.getFunctionName()?.replaceAll(" ", "-");
  if (!name) return "";
  const type = site.isToplevel() ? null : site.getTypeName();
  return type && !["Object", "Module", "Function"].includes(type) && !name.includes(".") ? `${type}.${name}` : name;
}

function toPath(script: string): string {
  // Vite adds a query to some.
  return script.startsWith("file:") ? fileURLToPath(script) : script.replace(/\?[^\\/]*$/, "");
}
