// Who gets which lane of a timeline.
/* global splitClient */
/* exported arrangeLanes */

/** Beyond these, a crowd would bury the picture. */
const IDLE_HOLDERS_MAX = 6;
const WAITER_LANES_MAX = 4;

/**
 * Lanes for `steps`, each `{name, addresses, spans, marks}`. The holds under one name share a lane
 * unless they meet. `unseen` counts the holders that there was no room for.
 */
function arrangeLanes(history, steps) {
  const [first, last] = [steps[0].rank, steps.at(-1).rank];
  const events = steps.flatMap((step) => step.events);
  const active = new Set(events.flatMap((event) => [event.hold, event.victim]));
  const present = [...history.spans.values()].filter(
    (span) => span.from <= last && span.until >= first,
  );
  const idle = present.filter(
    (span) => !active.has(span.hold.id) && (span.from < first || span.until > last),
  );
  const shown = new Set(idle.slice(0, IDLE_HOLDERS_MAX));

  const lanes = [];
  const laneOfHold = new Map();
  const addLane = (name) =>
    lanes[lanes.push({ name, addresses: new Set(), spans: [], marks: [] }) - 1];
  for (const span of present.filter((span) => active.has(span.hold.id) || shown.has(span))) {
    const { name, address } = splitClient(span.hold.client);
    const fits = (lane) => lane.name === name && lane.spans.at(-1).until < span.from;
    const lane = lanes.find(fits) ?? addLane(name);
    lane.addresses.add(address);
    lane.spans.push(span);
    laneOfHold.set(span.hold.id, lane);
  }

  const holderLanes = lanes.length;
  const laneOfOutsider = (client, rank) => {
    const isFree = (lane) => lane.spans.every((span) => rank <= span.from || rank >= span.until);
    const find = (name) => lanes.find((lane) => lane.name === name && isFree(lane));
    const name = lanes.length < holderLanes + WAITER_LANES_MAX ? client : "others";
    return find(client) ?? find(name) ?? addLane(name);
  };
  for (const step of steps) {
    for (const event of step.events) {
      const own = event.action !== "refused" && laneOfHold.get(event.hold);
      const { name, address } = splitClient(event.client || "server");
      const { marks, addresses } = own || laneOfOutsider(name, step.rank);
      if (event.client) addresses.add(address);
      if (marks.at(-1)?.step !== step) marks.push({ step, events: [] });
      marks.at(-1).events.push(event);
    }
  }
  return { lanes, unseen: idle.length - shown.size };
}
