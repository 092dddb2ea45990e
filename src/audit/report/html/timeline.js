// Draws some of a history's steps as a picture.
/* global ACTIONS, arrangeLanes, code, counted, drawBands, drawHold, drawLeases, drawUpdates, drawWait,
   duration, element, findingBands, number, overlapBands, shortened */
/* exported drawTimeline */

/** The weight of a gap of about 20 s. Longer ones get no more room, and a band no less. */
const WEIGHT_MAX = 100;
/** The width that is left is about so many fixed gaps. */
const SPARE_GAPS = 6;
const KEY_COLOURS = 3;
/** A longer name is set in smaller letters. */
const LARGE_NAME_LENGTH_MAX = 24;

/**
 * Places ranks across the picture. Every step gets a fixed gap, and the width that is left is
 * shared by the logarithm of the time between steps, so neither 0 ms nor a year hides anything.
 */
class Scale {
  constructor(steps, bands) {
    this.steps = steps;
    const weight = (before, step) => {
      const ms = step.at - before.at;
      const band = bands.find(({ from, to }) => from <= before.rank && step.rank <= to);
      if (band && (ms > 0 || !band.ms)) return WEIGHT_MAX;
      if (step.rank > before.rank + 1) return WEIGHT_MAX / 2;
      return Math.min(4 + Math.log1p(ms) ** 2, WEIGHT_MAX);
    };
    let sum = 0;
    const sums = [0, ...steps.slice(1).map((step, index) => (sum += weight(steps[index], step)))];
    this.shares = sums.map((part) => part / (sum || 1));
  }

  /** For a rank among the steps: the gaps before it, and its share of the width that is left. */
  #locate(rank) {
    const next = this.steps.findIndex((step) => step.rank >= rank);
    const previous = Math.max(next - 1, 0);
    const [from, to] = [this.steps[previous].rank, this.steps[next].rank];
    const part = (rank - from) / (to - from || 1);
    const share = this.shares[previous] + part * (this.shares[next] - this.shares[previous]);
    return { gaps: previous + part, share };
  }

  /** As a CSS length. Ranks outside the steps go to the edges. */
  x(rank) {
    if (rank > this.steps.at(-1).rank) return "100%";
    if (rank < this.steps[0].rank) return "0%";
    const { gaps, share } = this.#locate(rank);
    return `calc(var(--edge) + ${gaps} * var(--gap) + ${share} * var(--spare))`;
  }

  /** Of the stretches between neighbours in `ranks`, about the widest. */
  widest(ranks) {
    const places = ranks.map((rank) => {
      const inView = Math.min(Math.max(rank, this.steps[0].rank), this.steps.at(-1).rank);
      const { gaps, share } = this.#locate(inView);
      return gaps + share * SPARE_GAPS;
    });
    const widths = places.slice(1).map((place, index) => place - places[index]);
    const index = widths.indexOf(Math.max(...widths));
    return [ranks[index], ranks[index + 1]];
  }

  point(rank, made) {
    made.style.left = this.x(rank);
    return made;
  }

  /** Nothing, if the stretch is out of view. */
  stretch(from, to, made) {
    if (to < this.steps[0].rank || from > this.steps.at(-1).rank) return null;
    made.style.right = `calc(100% - ${this.x(to)})`;
    return this.point(from, made);
  }
}

/** If there is a `finding`, its events are numbered and its moment is ringed. */
function drawTimeline(history, steps, finding) {
  const { lanes, keys, unseen } = arrangeLanes(history, steps);
  const numbers = new Map(finding?.events.map((event, index) => [event.id, index + 1]));
  const drawn = new Set(lanes.flatMap((lane) => lane.spans));
  const isInView = ({ from, to }) => from <= steps.at(-1).rank && to >= steps[0].rank;
  const overlaps = history.overlaps.filter(
    ({ first, second }) => drawn.has(first) && drawn.has(second),
  );
  const own = findingBands(history, lanes, finding).filter(isInView);
  const bands = [...overlapBands(overlaps).filter(isInView), ...own];
  const scale = new Scale(steps, bands);
  const faults = steps.filter((step) => step.fault);
  const cuts = drawCuts(scale);
  const lockKeys = keys.filter((key) => lanes.some((lane) => lane.key === key && lane.spans[0]));
  const moment = keys.length > 0 ? finding.events.at(-1).id : finding?.moment?.event;

  const drawLane = (lane) => {
    const { key, spans, marks } = lane;
    // Over several keys, only a lease that ran out is part of the story.
    const hasLeases = spans.some((span) => keys.length === 0 || span.hold.end === "expired");
    const leases = (span, index) =>
      drawLeases(history, scale, span, spans[index + 1]?.from ?? Infinity);
    const made = row(hasLeases ? "lane" : "lane.low", laneLabel(lane, lanes, keys), [
      spans.map((span) => drawHold(scale, lane, span)),
      hasLeases && spans.map(leases),
      finding?.rule === "deadlock" && keys.length > 0 && drawWait(history, scale, lane, finding),
      drawUpdates(scale, lane),
      marks.map((mark) => scale.point(mark.step.rank, drawMark(mark.events, numbers, moment))),
    ]);
    if (keys.length > 0) made.dataset.colour = lockKeys.indexOf(key) % KEY_COLOURS;
    return made;
  };
  const drawOwner = (owner) => {
    const owned = lanes.filter((lane) => lane.owner === owner);
    return element("div.owner", element("div.who", clientLabel(owned, lanes)), owned.map(drawLane));
  };
  const owners = [...new Set(lanes.map((lane) => lane.owner))];
  const plot = element(
    keys.length > 0 ? "div.plot.keyed" : "div.plot",
    { role: "img", "aria-label": describe(lanes, bands) },
    bands.length > 0 && drawBands(scale, bands, own.length > 0 ? own : bands),
    keys.length > 0 ? owners.map(drawOwner) : lanes.map(drawLane),
    faults.length > 0 && row("faults", "clock, faults", drawFaults(history, scale, faults)),
    cuts.length > 0 && row("cuts", "not drawn", cuts),
    row("axis", "time between", drawAxis(scale)),
  );
  plot.style.setProperty("--gaps", steps.length - 1);
  return element(
    "figure.timeline",
    element("div.scroll", { role: "region", "aria-label": "Timeline", tabindex: 0 }, plot),
    element("figcaption", omissions(history, unseen), drawLegend(plot)),
  );
}

function row(kind, label, parts) {
  return element(`div.row.${kind}`, element("div.who", label), element("div.track", parts));
}

function describe(lanes, bands) {
  const words = bands.map((band) => band.words).join(". ") || "No overlap";
  return `${counted(lanes.length, "lane")}. ${words}. The commands are in the table below.`;
}

function laneLabel(lane, lanes, keys) {
  if (keys.length === 0) return clientLabel([lane], lanes);
  return element("span.key", { title: lane.key }, code(shortened(lane.key, keys)));
}

/** Whose the `owned` lanes are, among all `lanes`. */
function clientLabel(owned, lanes) {
  const { name } = owned[0];
  const addresses = new Set(
    // A connection with no name is known by its address.
    owned.flatMap((lane) => [...lane.addresses].map((address) => address || lane.name)),
  );
  const others = [...addresses].filter((address) => address !== name);
  const names = lanes.map((lane) => lane.name);
  const kind = name.length > LARGE_NAME_LENGTH_MAX ? "bdi.long" : "bdi";
  return [
    element(kind, { title: name }, shortened(name, names)),
    element("small", addresses.size > 1 ? counted(addresses.size, "connection") : others),
  ];
}

function drawMark(events, numbers, moment) {
  const event = events.findLast((event) => numbers.has(event.id)) ?? events[0];
  const { sign, words } = ACTIONS[event.action];
  const figures = events.map((event) => numbers.get(event.id)).filter(Boolean);
  const figure = figures.length > 1 ? `${figures[0]}–${figures.at(-1)}` : figures[0];
  const verb = event.action === "refused" ? figure && "refused" : (event.intent ?? words);
  const times = events.length > 1 && `×${number(events.length)}`;
  const mark = element(
    `div.mark.${event.action}`,
    { title: `${words}: ${event.command}`, "data-action": event.action },
    element(
      "span.flag",
      figure && element("b.figure", figure),
      (verb || times) && element("span.verb", verb, times),
    ),
    element("span.sign", sign),
  );
  mark.classList.toggle(
    "moment",
    events.some((event) => event.id === moment),
  );
  return mark;
}

function drawFaults(history, scale, steps) {
  return steps.map(({ rank, fault }, index) => {
    const end = Math.max(rank, history.rankAt(fault.until_ms));
    const label = element(
      "div.cause",
      { title: fault.what, "data-action": "fault" },
      `↯ ${fault.what}`,
    );
    return [
      scale.stretch(rank, end, element("div.jump")),
      scale.stretch(rank, steps[index + 1]?.rank ?? Infinity, label),
    ];
  });
}

/** Says how long each gap is, since its width does not. Gaps of no time share one label. */
function drawAxis(scale) {
  const gaps = [];
  scale.steps.slice(1).forEach((step, index) => {
    const before = scale.steps[index];
    const ms = step.at - before.at;
    if (ms === 0 && gaps.at(-1)?.ms === 0) gaps.at(-1).to = step.rank;
    else gaps.push({ from: before.rank, to: step.rank, ms });
  });
  return gaps.map(({ from, to, ms }) => scale.stretch(from, to, element("div.gap", duration(ms))));
}

/** Where a story skips steps, says how many. */
function drawCuts(scale) {
  return scale.steps.slice(1).flatMap(({ rank }, index) => {
    const from = scale.steps[index].rank;
    if (rank === from + 1) return [];
    return scale.stretch(from, rank, element("div.cut", `${counted(rank - from - 1, "step")} cut`));
  });
}

function drawLegend(plot) {
  return Object.entries(ACTIONS)
    .filter(([action]) => plot.querySelector(`[data-action=${action}]`))
    .map(([action, { sign, words }]) =>
      element(`span.${action}`, element("span.sign", sign), words),
    );
}

function omissions({ lock, isPartial }, unseen) {
  const sentences = [
    unseen > 0 && `${counted(unseen, "more holder")} not drawn.`,
    lock.faults_omitted > 0 &&
      `Clock moves and faults left off this timeline: ${number(lock.faults_omitted)}.`,
    isPartial && "Older steps have left the history, so there are more than these.",
  ].filter(Boolean);
  return sentences.length > 0 && element("span.omitted", sentences.join(" "));
}
