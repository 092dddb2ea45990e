// Which steps tell a finding's story. They may be on several locks, and on keys with no timeline.
/* global LockHistory, historyOf */
/* exported historyWith, storyOf */

/** A longer story is cut down to the steps that the finding is about. */
const STORY_STEPS_MAX = 10;

/** `{locks, history, steps}`, where `locks` are the indices of the timelines that it is on. */
function storyOf(report, { list, index, finding }) {
  const ids = new Set(finding.events.map((event) => event.id));
  const isCited = (lock) =>
    lock[list].includes(index) && lock.events.some((event) => ids.has(event.id));
  const locks = [...report.locks.keys()].filter((at) => isCited(report.locks[at]));
  const history = historyWith(
    locks.map((at) => report.locks[at]),
    finding.events,
  );
  return { locks, history, steps: tellingSteps(history, finding) };
}

/** One history of all these timelines, and of those `events` that are on none of them. */
function historyWith(locks, events) {
  if (locks.length === 1 && events.every((event) => historyOf(locks[0]).ranks.has(event.id))) {
    return historyOf(locks[0]);
  }
  const all = (field) =>
    locks.flatMap((lock) =>
      lock[field].map((part) => ({ ...part, key: lock.key, is_partial: lock.is_partial })),
    );
  const distinct = (parts, name) => [...new Map(parts.map((part) => [name(part), part])).values()];
  const faults = distinct(all("faults"), (one) => `${one.before_event} ${one.at_ms} ${one.what}`);
  return new LockHistory({
    events: distinct([...all("events"), ...events], (one) => one.id).sort((a, b) => a.id - b.id),
    holds: all("holds").sort((a, b) => a.id - b.id),
    faults: faults.sort((a, b) => a.before_event - b.before_event || a.at_ms - b.at_ms),
    overlaps: all("overlaps"),
    to_ms: Math.max(events.at(-1).at_ms, ...locks.map((lock) => lock.to_ms)),
    faults_omitted: Math.max(0, ...locks.map((lock) => lock.faults_omitted)),
    is_partial: locks.some((lock) => lock.is_partial),
  });
}

/** From the start of the first hold that the events name to the end of the last. */
function tellingSteps(history, { events, induced_by }) {
  const cited = events.map((event) => history.ranks.get(event.id));
  const spans = events
    .flatMap((event) => [event.hold, event.victim])
    .map((id) => history.spans.get(id));
  const ends = spans.filter(Boolean).flatMap((span) => [span.from, span.to, span.until]);
  const inRange = (rank) => Math.min(Math.ceil(rank), history.steps.length - 1);
  const needed = new Set([...cited, ...ends].map(inRange).filter(Number.isInteger));
  const between = history.steps.slice(Math.min(...needed), Math.max(...needed) + 1);
  if (between.length <= STORY_STEPS_MAX) return between;

  const isLoss = (step) => ["expired", "lost"].includes(step.events[0]?.action);
  const losses = between.filter((step) => needed.has(step.rank) && isLoss(step));
  const faultsBefore = (rank) => between.filter((step) => step.fault && step.rank < rank);
  const isNamed = (step) => step.fault.what === induced_by;
  const causes = [
    faultsBefore(losses[0]?.rank ?? cited.at(-1)).findLast(isNamed),
    ...losses.map((loss) => faultsBefore(loss.rank).at(-1)),
  ];
  return between.filter((step) => needed.has(step.rank) || causes.includes(step));
}
