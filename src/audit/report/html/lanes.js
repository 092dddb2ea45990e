// Who gets which lane of a timeline.
/* global isOnData, splitClient */
/* exported arrangeLanes */

/** Beyond these, a crowd would bury the picture. */
const IDLE_HOLDERS_MAX = 6;
const WAITER_LANES_MAX = 4;
/** A shorter token may be a constant, which ties no two commands to one client. */
const TELLING_TOKEN_LENGTH_MIN = 16;

/**
 * Lanes for `steps`, each `{owner, name, key, addresses, spans, marks}`. One owner's holds of a key
 * share a lane unless they meet. `keys` is empty if all steps are on one key. `unseen` counts the
 * holders that there was no room for.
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
  const spans = present.filter((span) => active.has(span.hold.id) || shown.has(span));
  const keys = [...new Set(events.map((event) => event.key))];
  const hasKeys = keys.length > 1;
  const ownerOf = hasKeys ? ownersAcrossKeys(spans, events) : (client) => splitClient(client).name;

  const lanes = [];
  const laneOfHold = new Map();
  const addLane = (owner, name, key) =>
    lanes[lanes.push({ owner, name, key, addresses: new Set(), spans: [], marks: [] }) - 1];
  const lanesOf = (owner, key) => lanes.filter((lane) => lane.owner === owner && lane.key === key);
  for (const span of spans) {
    const { id, client, token, key } = span.hold;
    const [owner, { name, address }] = [ownerOf(client, token), splitClient(client)];
    const fits = (lane) => lane.spans.at(-1).until < span.from;
    const lane = lanesOf(owner, key).find(fits) ?? addLane(owner, name, key);
    lane.addresses.add(address);
    lane.spans.push(span);
    laneOfHold.set(id, lane);
  }

  const lanesMax = lanes.length + WAITER_LANES_MAX * keys.length;
  const laneOfOutsider = (event, rank) => {
    const client = event.client || "server";
    const isFree = (lane) => lane.spans.every((span) => rank <= span.from || rank >= span.until);
    const find = (owner) => lanesOf(owner, event.key).find(isFree);
    const own = [ownerOf(client, event.command), splitClient(client).name];
    const [owner, name] = lanes.length < lanesMax ? own : ["others", "others"];
    return find(own[0]) ?? find(owner) ?? addLane(owner, name, event.key);
  };
  for (const step of steps) {
    for (const event of step.events) {
      // A step on data names the hold that was open then, which may be another client's.
      const own = event.action !== "refused" && !isOnData(event) && laneOfHold.get(event.hold);
      const { marks, addresses } = own || laneOfOutsider(event, step.rank);
      if (event.client) addresses.add(splitClient(event.client).address);
      if (marks.at(-1)?.step !== step) marks.push({ step, events: [] });
      marks.at(-1).events.push(event);
    }
  }
  if (hasKeys) {
    const owners = lanes.map((lane) => lane.owner);
    const byOwner = (a, b) => owners.indexOf(a.owner) - owners.indexOf(b.owner);
    lanes.sort((a, b) => byOwner(a, b) || keys.indexOf(a.key) - keys.indexOf(b.key));
  }
  return { lanes, keys: hasKeys ? keys : [], unseen: idle.length - shown.size };
}

/** Behind a pool, one client comes by many connections, and a token on two locks ties them. */
function ownersAcrossKeys(spans, events) {
  const isOnAnotherLock = ({ token, key }) =>
    events.some((event) => event.key !== key && !isOnData(event) && event.command.includes(token));
  const tokens = spans
    .map((span) => span.hold)
    .filter((hold) => hold.token.length >= TELLING_TOKEN_LENGTH_MIN && isOnAnotherLock(hold))
    .map((hold) => hold.token)
    .sort((a, b) => b.length - a.length);
  return (client, text) => {
    const { name, address } = splitClient(client);
    const token = tokens.find((token) => text.includes(token));
    return token ? `${address && name} ${token}` : client;
  };
}
