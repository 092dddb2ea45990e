// Draws some of a lock's steps: as a picture, and as rows of commands.
/* global ACTIONS, arrangeLanes, code, counted, drawBand, duration, element, number, offset,
   overlapBands, riskBands, splitClient, verb */
/* exported drawTimeline, eventRow */

/** The weight of a gap of about 20 s. Longer ones get no more room, and a band no less. */
const WEIGHT_MAX = 100;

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
      return Math.min(4 + Math.log1p(ms) ** 2, WEIGHT_MAX);
    };
    let sum = 0;
    const sums = [0, ...steps.slice(1).map((step, index) => (sum += weight(steps[index], step)))];
    this.shares = sums.map((part) => part / (sum || 1));
  }

  /** As a CSS length. Ranks outside the steps go to the edges. */
  x(rank) {
    const next = this.steps.findIndex((step) => step.rank >= rank);
    if (next < 0) return "100%";
    if (rank < this.steps[0].rank) return "0%";
    const previous = Math.max(next - 1, 0);
    const [from, to] = [this.steps[previous].rank, this.steps[next].rank];
    const part = (rank - from) / (to - from || 1);
    const share = this.shares[previous] + part * (this.shares[next] - this.shares[previous]);
    return `calc(var(--edge) + ${previous + part} * var(--gap) + ${share} * var(--spare))`;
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
  const { lanes, unseen } = arrangeLanes(history, steps);
  const numbers = new Map(finding?.events.map((event, index) => [event.id, index + 1]));
  const drawn = new Set(lanes.flatMap((lane) => lane.spans));
  const isInView = ({ from, to }) => from <= steps.at(-1).rank && to >= steps[0].rank;
  const overlaps = history.overlaps.filter(
    ({ first, second }) => drawn.has(first) && drawn.has(second),
  );
  const bands = [...overlapBands(overlaps), ...riskBands(history, finding)].filter(isInView);
  const scale = new Scale(steps, bands);
  const faults = steps.filter((step) => step.fault);

  const drawLane = ({ name, addresses, spans, marks }) => {
    const where = addresses.size > 1 ? counted(addresses.size, "connection") : [...addresses];
    const who = [element("bdi", { title: name }, name), element("small", where)];
    return row(spans.length > 0 ? "lane" : "lane.waiter", who, [
      spans.map((span, index) => drawHold(history, scale, span, spans[index + 1])),
      marks.map((mark) =>
        scale.point(mark.step.rank, drawMark(mark.events, numbers, finding?.moment.event)),
      ),
    ]);
  };
  const plot = element(
    "div.plot",
    { role: "img", "aria-label": describe(lanes, bands) },
    bands.length > 0 &&
      element(
        "div.bands",
        bands.map((band) => drawBand(scale, band, bands.length)),
      ),
    lanes.map(drawLane),
    faults.length > 0 && row("faults", "clock, faults", drawFaults(history, scale, faults)),
    row("axis", "time between", drawAxis(scale)),
  );
  plot.style.setProperty("--gaps", steps.length - 1);
  return element(
    "figure.timeline",
    element("div.scroll", { role: "region", "aria-label": "Timeline", tabindex: 0 }, plot),
    drawLegend(plot, unseen),
  );
}

function row(kind, label, parts) {
  return element(`div.row.${kind}`, element("div.who", label), element("div.track", parts));
}

function describe(lanes, bands) {
  const words = bands.map((band) => band.words).join(". ") || "No overlap";
  return `${counted(lanes.length, "lane")}. ${words}. The commands are in the table below.`;
}

function drawHold(history, scale, span, next) {
  const { hold, from, to, until } = span;
  const bar = (kind, ...words) =>
    element(`div.bar.${kind}`, { title: words.join("") }, element("span", words));
  const [kind, words] = hold.minority
    ? ["minority", "too few nodes, as "]
    : ["held", hold.shared ? "shares it as " : "holds it as "];
  return [
    scale.stretch(from, to, bar(kind, words, hold.token)),
    until > to && scale.stretch(to, until, bar("believed", "thinks it still holds it")),
    span.isRobbed && scale.stretch(to, to, drawTheft()),
    drawLease(history, scale, span, next?.from ?? Infinity),
  ];
}

/** The lease as it stood at the last step in view, cut short where the lane's next hold begins. */
function drawLease(history, scale, { hold, from, to }, limit) {
  const rankOf = (lease) => history.ranks.get(lease.event);
  const index = hold.leases.findLastIndex((lease) => rankOf(lease) <= scale.steps.at(-1).rank);
  if (index < 0) return scale.stretch(from, to, element("div.lease.open", "no lease"));
  const lease = hold.leases[index];
  const ranOut = hold.end === "expired" && index === hold.leases.length - 1;
  const end = ranOut ? to : Math.max(to === Infinity ? from : to, history.rankAt(lease.until_ms));
  const isCut = end > Math.min(limit, scale.steps.at(-1).rank);
  const words = `lease of ${duration(lease.until_ms - lease.from_ms)}`;
  const line = element(isCut ? "div.lease.open" : "div.lease", { title: words }, words);
  return scale.stretch(rankOf(hold.leases[0]), Math.min(end, limit), line);
}

function drawTheft() {
  const { sign, words } = ACTIONS.robbed;
  const parts = [element("span.flag", element("span.verb", words)), element("span.sign", sign)];
  return element("div", element("div.mark.robbed", { "data-action": "robbed" }, parts));
}

function drawMark(events, numbers, moment) {
  const event = events.findLast((event) => numbers.has(event.id)) ?? events[0];
  const { sign, words } = ACTIONS[event.action];
  const figures = events.map((event) => numbers.get(event.id)).filter(Boolean);
  const figure = figures.length > 1 ? `${figures[0]}–${figures.at(-1)}` : figures[0];
  const mark = element(
    `div.mark.${event.action}`,
    { title: `${words}: ${event.command}`, "data-action": event.action },
    element(
      "span.flag",
      figure && element("b.figure", figure),
      event.action !== "refused" && element("span.verb", verb(event)),
      events.length > 1 && `×${number(events.length)}`,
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

function drawLegend(plot, unseen) {
  const signs = Object.entries(ACTIONS)
    .filter(([action]) => plot.querySelector(`[data-action=${action}]`))
    .map(([action, { sign, words }]) =>
      element(`span.${action}`, element("span.sign", sign), words),
    );
  return element("figcaption", signs, unseen > 0 && `${counted(unseen, "more holder")} not drawn`);
}

/** The cells are: its number if a finding cites it, its time since `startMs`, who, and what. */
function eventRow(event, figure, startMs, hasNodes) {
  const { name, address } = splitClient(event.client);
  const { words } = ACTIONS[event.action];
  const told = event.command
    ? [code(event.command), " → ", code(event.reply), " ", element("span.meaning", words)]
    : element("span.meaning", words);
  return element(
    `tr.${event.action}`,
    element("td", figure > 0 && element("b.figure", figure)),
    element("td.time", offset(event.at_ms - startMs)),
    element(
      "td.client",
      element("bdi", { title: name }, name),
      " ",
      element("small", address, hasNodes && ` node ${event.node}`),
    ),
    element(
      "td.command",
      told,
      event.calls?.map((call) => element("div.call", code(call))),
    ),
  );
}
