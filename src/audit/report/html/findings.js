// The findings and the advice, each with a picture of just its own steps.
/* global addressOf, batches, code, commandsTable, copyable, counted, drawTimeline, element, eventRow,
   facts, firstFew, headline, storyOf */
/* exported adviceSection, findingsSection */

const FINDINGS_PER_BATCH = 25;
const FINDINGS_OPEN_MAX = 5;
/** Advice is short, so that people still read it. */
const ADVICE_PER_BATCH = 5;
const KIND_SIGNS = { violation: "✕", hazard: "⚠", advice: "?" };
const CONDITIONS = {
  "--audit-keys": "If this key is a lock, say so:",
  "--audit-guard": "If that lock guards this data, say so:",
  "--audit-allow": "If this is as meant, accept it:",
};

function findingsSection(report) {
  const cards = cardsOf(report, "findings", FINDINGS_PER_BATCH, findingCard);
  return element("section", { id: "findings", "aria-label": "Findings" }, cards);
}

function adviceSection(report) {
  return element(
    "section",
    { id: "advice" },
    element("h2", "Advice"),
    element("p", "Likely, and not proved. The most likely comes first."),
    cardsOf(report, "advice", ADVICE_PER_BATCH, adviceCard),
  );
}

/** A card is drawn from an entry: a `finding`, the report's `list` that has it, and its `index`. */
function cardsOf(report, list, size, drawCard) {
  const cards = element("div.cards");
  const draw = (finding, index) => drawCard(report, { list, index, finding });
  return [cards, batches(cards, report[list], size, draw)];
}

function findingCard(report, entry) {
  const { finding, index } = entry;
  const summary = element("summary", title("h2", finding), tags(finding));
  const body = () => [
    sitesLine(finding),
    element("p.message", finding.message),
    evidence(report, entry),
  ];
  const isOpen = index < FINDINGS_OPEN_MAX && !acceptance(finding);
  return disclosure(`details.finding.${finding.kind}`, summary, body, isOpen);
}

function adviceCard(report, entry) {
  const { finding } = entry;
  const flag = finding.settled_by;
  const summary = element("summary", "Steps and fix");
  return element(
    "article.advice",
    title("h3", finding),
    tags(finding),
    sitesLine(finding),
    element("p", finding.message),
    !acceptance(finding) && element("div.settle", CONDITIONS[flag.split(" ")[0]], copyable(flag)),
    disclosure("details", summary, () => evidence(report, entry), finding.fails),
  );
}

/** Its body is drawn when it is first opened. `show` opens it at once. */
function disclosure(kind, summary, drawBody, isOpen) {
  const made = element(kind, { ontoggle: fill }, summary);
  function fill() {
    if (made.childElementCount === 1) made.append(element("div", drawBody()));
  }
  made.show = () => {
    made.open = true;
    fill();
  };
  if (isOpen) made.show();
  return made;
}

function title(tag, finding) {
  return element(tag, headline(finding), " ", code(finding.key));
}

function sitesLine({ sites_message }) {
  return sites_message && element("p.site", code(sites_message));
}

function acceptance({ expected, allowed, in_baseline }) {
  return (expected && "expected") || (allowed && "allowed") || (in_baseline && "in the baseline");
}

function tags(finding) {
  const { kind, rule, fails, count, pattern } = finding;
  const standing = kind === "advice" ? fails && "fails the run" : !fails && "below --audit-fail-on";
  const note = acceptance(finding) || standing;
  return element(
    "span.tags",
    element("span.tag.kind", `${KIND_SIGNS[kind]} ${kind}`),
    element("span.tag", rule),
    note && element("span.tag", note),
    count > 1 && element("span", `${counted(count, "time")} on `, code(pattern)),
  );
}

/** `text` is a sentence, and then one command a line. */
function instructions(label, text) {
  const [sentence, ...commands] = text.split("\n");
  return element("div.fix", element("strong", `${label}: `), sentence, commands.map(copyable));
}

function evidence(report, entry) {
  const { events, tests, induced_by, fix, moment, replay_command, regression } = entry.finding;
  const { locks, history, steps } = storyOf(report, entry);
  const hasNodes = events.some((event) => event.node > 0);
  const rows = events.map((event, at) => eventRow(event, at + 1, events[0].at_ms, hasNodes));
  rows.at(-1).classList.add("moment");
  const lockLink = (at) =>
    element("a", { href: addressOf("locks", at) }, "Timeline of ", code(report.locks[at].key));
  const momentLink = { href: addressOf(entry.list, entry.index) };
  return [
    drawTimeline(history, steps, entry.finding),
    commandsTable(element("tbody.steps", rows)),
    instructions("Fix", fix),
    replay_command && instructions("Replay", `\n${replay_command}`),
    regression && instructions("As a test", regression),
    facts([
      [tests.length > 1 ? "Tests" : "Test", tests.length > 0 && firstFew(tests, 3)],
      ["Induced by", induced_by && code(induced_by)],
    ]),
    element(
      "div.links",
      moment && element("a", momentLink, "See this moment on the lock's timeline"),
      locks.filter((at) => at !== moment?.lock).map(lockLink),
    ),
  ];
}
