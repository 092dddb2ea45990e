// One lock's events and faults as a row of steps. A timeline is laid out by a step's rank in that
// row, and not by its time, since a frozen clock gives many steps one time.
/* exported LockHistory, historyOf */

const histories = new WeakMap();

function historyOf(lock) {
  if (!histories.has(lock)) histories.set(lock, new LockHistory(lock));
  return histories.get(lock);
}

class LockHistory {
  /** Each is `{rank, at, events}`, or `{rank, at, events: [], fault}`. */
  steps = [];
  /** An event's rank, by its id. */
  ranks = new Map();
  /** By hold id: `{hold, from, to, until, isRobbed, isEndUnknown}`. It acted as owner to `until`. */
  spans = new Map();

  constructor(lock) {
    this.lock = lock;
    this.isPartial = lock.is_partial;
    this.#lineUp();
    this.#spanHolds();
    this.overlaps = lock.overlaps.map((overlap) => {
      const [first, second] = overlap.holds.map((id) => this.spans.get(id));
      const to = Math.max(second.from, Math.min(first.until, second.until));
      return { first, second, from: second.from, to, ms: overlap.to_ms - overlap.from_ms };
    });
    this.overlaps.sort((one, other) => one.from - other.from);
  }

  /** The rank of a time, with a fraction if it lies between two steps; Infinity after the last. */
  rankAt(ms) {
    let [low, high] = [0, this.steps.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.steps[middle].at < ms) low = middle + 1;
      else high = middle;
    }
    const [before, after] = [this.steps[low - 1], this.steps[low]];
    if (!after) return Infinity;
    return before ? before.rank + (ms - before.at) / (after.at - before.at) : 0;
  }

  #lineUp() {
    const faults = [...this.lock.faults].reverse();
    const addFaultsBefore = (id) => {
      while (faults.at(-1)?.before_event <= id) {
        const fault = faults.pop();
        this.#add({ at: fault.at_ms, events: [], fault });
      }
    };
    for (const event of this.lock.events) {
      addFaultsBefore(event.id);
      const last = this.steps.at(-1);
      if (this.#repeats(event)) {
        last.events.push(event);
        last.at = Math.max(last.at, event.at_ms);
      } else {
        this.#add({ at: event.at_ms, events: [event] });
      }
      this.ranks.set(event.id, this.steps.length - 1);
    }
    addFaultsBefore(Infinity);
    if (this.lock.to_ms > this.steps.at(-1).at) this.#add({ at: this.lock.to_ms, events: [] });
  }

  #add(step) {
    const at = Math.max(step.at, this.steps.at(-1)?.at ?? -Infinity);
    this.steps.push({ ...step, at, rank: this.steps.length });
  }

  /** One step holds all refusals after the first of a run, or one deed on several Redlock nodes. */
  #repeats(event) {
    const [previous, last] = [-2, -1].map((index) => this.steps.at(index)?.events ?? []);
    if (last[0]?.action !== event.action || last[0].key !== event.key) return false;
    if (event.action === "refused") return previous[0]?.action === "refused";
    return last.every((other) => other.hold === event.hold && other.node !== event.node);
  }

  #spanHolds() {
    for (const hold of this.lock.holds) {
      this.spans.set(hold.id, { hold, from: this.ranks.get(hold.id) });
    }
    for (const event of this.lock.events) {
      const rank = this.ranks.get(event.id);
      const [own, victim] = [event.hold, event.victim].map((id) => this.spans.get(id));
      if (own?.hold.end === event.action && own.hold.to_ms === event.at_ms) own.to = rank;
      if (victim?.hold.end === "stolen" && victim.hold.to_ms === event.at_ms) {
        [victim.to, victim.isRobbed] = [rank, true];
      }
      if (own && event.action === "late") own.until = rank;
      if (own) own.lastSeen = rank;
    }
    const rankOrLast = (ms) => Math.min(this.rankAt(ms), this.steps.length - 1);
    for (const span of this.spans.values()) {
      const { end, to_ms, believed_until_ms } = span.hold;
      // Its release may have left the history, so it is drawn to the step after its last.
      span.isEndUnknown = end === "still-held" && (span.hold.is_partial ?? this.isPartial);
      if (span.isEndUnknown) span.to = span.lastSeen + 1;
      span.to ??= end === "still-held" ? Infinity : Math.max(span.from, rankOrLast(to_ms));
      // A holder that was never told of its loss goes on past the last step.
      const trusts =
        believed_until_ms >= this.lock.to_ms ? Infinity : rankOrLast(believed_until_ms);
      span.until = Math.max(span.to, span.until ?? (believed_until_ms === null ? 0 : trusts));
    }
  }
}
