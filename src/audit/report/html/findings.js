// The findings, each with a picture of just its own steps.
/* global HEADLINES, batches, code, counted, drawTimeline, element, eventRow, firstFew, historyOf, table */
/* exported findingsSection */

const FINDINGS_PER_BATCH = 25;
const FINDINGS_OPEN_MAX = 5;
/** A longer story is cut down to the steps that the finding is about. */
const STORY_STEPS_MAX = 10;
const STORY_FAULTS_MAX = 3;

function findingsSection({ findings, locks }) {
  const list = element("div");
  const draw = (finding, index) => findingCard(finding, index, locks[finding.moment.lock]);
  const more = batches(list, findings, FINDINGS_PER_BATCH, draw);
  return element("section", { id: "findings", "aria-label": "Findings" }, list, more);
}

function findingCard(finding, index, lock) {
  const excuse = finding.expected
    ? "expected"
    : finding.allowed
      ? "allowed"
      : "below --audit-fail-on";
  const summary = element(
    "summary",
    element("h2", HEADLINES[finding.rule] ?? finding.rule, " ", code(finding.key)),
    element(
      "span.tags",
      element("span.tag.kind", `${finding.kind === "violation" ? "✕" : "⚠"} ${finding.kind}`),
      element("span.tag", finding.rule),
      !finding.fails && element("span.tag", excuse),
      finding.count > 1 &&
        element("span", `${counted(finding.count, "time")} on `, code(finding.pattern)),
    ),
  );
  const card = element(`details.finding.${finding.kind}`, { ontoggle: fill }, summary);
  function fill() {
    if (card.childElementCount === 1) card.append(findingBody(finding, index, lock));
  }
  card.open = index < FINDINGS_OPEN_MAX && !finding.expected && !finding.allowed;
  if (card.open) fill();
  return card;
}

function findingBody(finding, index, lock) {
  const { events, tests, induced_by } = finding;
  const history = historyOf(lock);
  const hasNodes = events.some((event) => event.node > 0);
  const rows = events.map((event, at) => eventRow(event, at + 1, events[0].at_ms, hasNodes));
  rows.at(-1).classList.add("moment");
  const [advice, ...commands] = finding.fix.split("\n");
  const fact = (name, value) => element("div", element("dt", name), element("dd", value));
  return element(
    "div",
    element("p.message", finding.message),
    drawTimeline(history, story(history, events), finding),
    table("Commands", ["Step", "Time", "Client", "Command"], element("tbody.steps", rows)),
    element(
      "div.fix",
      element("strong", "Fix: "),
      advice,
      commands.map((line) => element("pre", line)),
    ),
    element(
      "dl",
      tests.length > 0 && fact(tests.length > 1 ? "Tests" : "Test", firstFew(tests, 3)),
      induced_by && fact("Induced by", code(induced_by)),
    ),
    element("a", { href: `#finding=${index}` }, "See this moment on the lock's timeline"),
  );
}

/** From the start of the first hold that the events name to the end of the last. */
function story(history, events) {
  const cited = events.map((event) => history.ranks.get(event.id));
  const spans = events
    .flatMap((event) => [event.hold, event.victim])
    .map((id) => history.spans.get(id));
  const ends = spans.filter(Boolean).flatMap((span) => [span.from, span.to, span.until]);
  const inRange = (rank) => Math.min(Math.ceil(rank), history.steps.length - 1);
  const needed = new Set([...cited, ...ends].map(inRange).filter(Number.isInteger));
  const between = history.steps.slice(Math.min(...needed), Math.max(...needed) + 1);
  if (between.length <= STORY_STEPS_MAX) return between;
  const faults = between.filter((step) => step.fault).slice(0, STORY_FAULTS_MAX);
  return between.filter((step) => needed.has(step.rank) || faults.includes(step));
}
