// Tells concurrent async flows apart, as thread ids do elsewhere.
//
// Each pending `await` or `then` is a Wait. Within one flow they nest as a call stack does: the innermost is made
// first, and ends first. So Waits are kept in stacks, and the flow belongs to the top one, which hands it down as it
// ends. Code that runs while Waits above it are still pending did not wait for them, and so is another flow.

import { promiseHooks } from "node:v8";
import { threadId } from "node:worker_threads";

export interface Flow {
  /** Empty if this may be only a branch of another flow's work, such as two reads at once under its lock. */
  readonly id: string;
  readonly name: string;
  /** The last test in which the application sent a command from it. */
  activeIn?: number;
  /** Differs for each call that the test was seen to make, also from one line in a loop. */
  call?: number;
  /** Where its latest command showed that call to have been made. */
  place?: string;
}

class Wait {
  above: Wait | undefined;
  below: Wait | undefined;
  /** Only the top of a stack has one. */
  flow: Flow | undefined;
  ended = false;

  /** `afterCommands`: the application had sent commands, and so may hold a lock, when this began to wait. */
  constructor(readonly afterCommands: boolean) {}

  insertAbove(wait: Wait): void {
    wait.below = this;
    wait.above = this.above;
    wait.flow = this.flow;
    if (this.above) this.above.below = wait;
    this.above = wait;
    this.flow = undefined;
  }

  cutOffAbove(): void {
    if (this.above) this.above.below = undefined;
    this.above = undefined;
  }

  end(): void {
    if (this.above) this.above.below = this.below;
    if (this.below) {
      this.below.above = this.above;
      this.below.flow = this.flow;
    }
    this.above = this.below = this.flow = undefined;
    this.ended = true;
  }
}

// A constructor that returns its argument lets a subclass give a promise a private field. That is faster than a
// WeakMap and, unlike a property, does not show in a test's comparisons.
class Existing {
  constructor(object: object) {
    return object;
  }
}

class Waiting extends Existing {
  readonly #wait: Wait;

  constructor(promise: object, wait: Wait) {
    super(promise);
    this.#wait = wait;
  }

  static of(promise: object): Wait | undefined {
    return #wait in promise && !promise.#wait.ended ? promise.#wait : undefined;
  }
}

/** Stands for code that no promise resumed: a timer's callback, or a server's handler. */
const eventLoop = new Wait(false);
let running = eventLoop;
let resumedAfterCommands = false;
let afterCommands = false;
let resumptions = 0;
let test = 0;
let flowCount = 0;
let following = false;

export function followFlows(): void {
  if (following) return;
  following = true;
  promiseHooks.createHook({
    init(promise, parent: Promise<unknown> | undefined) {
      if (!parent) return;
      const wait = new Wait(afterCommands);
      running.insertAbove(wait);
      new Waiting(promise, wait);
    },
    before(promise) {
      resumptions++;
      running = Waiting.of(promise) ?? new Wait(false);
      afterCommands = resumedAfterCommands = running.above ? running.afterCommands : running.flow?.activeIn === test;
    },
    after() {
      if (running !== eventLoop) running.end();
      running = eventLoop;
      afterCommands = resumedAfterCommands = false;
    },
    // Awaiting a plain value makes a promise that settles and never runs.
    settled(promise) {
      const wait = Waiting.of(promise);
      if (wait !== running) wait?.end();
    },
  });
}

/** Gives a way to run code as part of the present flow, now or later. What that code waits for is no branch of it. */
export function carryFlow(): <T>(work: () => T) => T {
  const { flow } = running;
  return (work) => {
    const outer = running;
    running = new Wait(afterCommands);
    running.flow = flow;
    try {
      return work();
    } finally {
      running = outer;
    }
  };
}

export function beginTest(): void {
  test++;
}

export function currentTest(): number {
  return test;
}

/** Stays the same until a promise next resumes some code. */
export function currentResumption(): number {
  return resumptions;
}

/** What the stack shows of the code that sends a command. */
export interface Caller {
  /** The test's own function is calling right now, so this is no branch of an earlier call. */
  calledByTest: boolean;
  /** A timer may be carrying on any flow's work. */
  calledByTimer: boolean;
  throughApplication: boolean;
}

/** The flow that sends a command now. */
export function flowOf(caller: Caller): Flow {
  let flow = running.flow;
  if (running === eventLoop) flow = newFlow(!caller.calledByTimer);
  else if (running.above) flow = newFlow(caller.calledByTest || !resumedAfterCommands);
  else if (!flow || (!flow.id && caller.calledByTest)) flow = newFlow(true);
  running.cutOffAbove();
  running.flow = flow;
  if (caller.calledByTest) flow.call = resumptions;
  if (caller.throughApplication) {
    flow.activeIn = test;
    afterCommands = running !== eventLoop;
  }
  return flow;
}

function newFlow(certain: boolean): Flow {
  if (!certain) return { id: "", name: "" };
  flowCount++;
  return { id: `${process.pid}:${threadId}.${flowCount}`, name: `flow-${flowCount}` };
}
