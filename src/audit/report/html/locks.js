// The list of locks, and one lock's whole timeline, a stretch at a time.
/* global addressOf, asideRow, batches, cardAddressOf, code, commandsTable, counted, drawTimeline,
   duration, element, eventRow, headline, historyWith, isOnData, number, offset, table */
/* exported locksSection, lockView */

const LOCKS_PER_BATCH = 20;
const STEPS_IN_VIEW = 14;
const ROWS_PER_STEP_MAX = 5;
/** From this share of a lease on, a slightly slower run would overrun it. */
const CLOSE_SHARE = 0.8;
const STATISTICS = ["Holds", "Refused", "Wait", "Held", "Most of a lease used"];

function locksSection(report) {
  const { locks } = report;
  const weight = (index) => (locks[index].findings.length > 0 ? 2 : locks[index].advice.length > 0);
  const used = (index) => locks[index].statistics.most_lease_used ?? 0;
  const order = [...locks.keys()].sort((a, b) => weight(b) - weight(a) || used(b) - used(a));
  const lockRow = (index) => {
    const { key, test, db, overlaps, statistics, is_partial } = locks[index];
    const notes = [
      test && element("bdi", test),
      db > 0 && `database ${db}`,
      ...cardLinks(report, locks[index]),
      overlaps.length > 0 && counted(overlaps.length, "overlap"),
      is_partial && "older steps are not counted",
    ];
    const link = element("a", { href: addressOf("locks", index) }, code(key || "(empty key)"));
    const lines = notes.filter(Boolean).map((note) => element("small", note));
    return element("tr", element("th", { scope: "row" }, link, lines), statisticsCells(statistics));
  };
  const [body, more, status] = [
    element("tbody"),
    element("div"),
    element("span", { role: "status" }),
  ];
  const list = (typed) => {
    const matches = search(locks, order, typed.trim());
    more.replaceChildren(batches(body, matches, LOCKS_PER_BATCH, lockRow));
    status.textContent = `${number(matches.length)} of ${counted(locks.length, "timeline")}`;
  };
  list("");
  const filter = element("input", { type: "search", oninput: () => list(filter.value) });
  return element(
    "section",
    { id: "locks" },
    element("h2", "Locks"),
    element(
      "p",
      "Those with a finding come first, then those closest to the end of a lease. ",
      "A whole name picks out only that key or test, and * stands for any text.",
    ),
    element("div.controls", element("label", "Key or test ", filter), status),
    table("Locks", ["Key", ...STATISTICS], body),
    more,
  );
}

/** Those of the locks at `indices` that have this very name or, if none has, a name like it. */
function search(locks, indices, typed) {
  const having = (isMatch) =>
    indices.filter((index) => isMatch(locks[index].key) || isMatch(locks[index].test ?? ""));
  const exact = typed ? having((name) => name === typed) : [];
  if (exact.length > 0) return exact;
  const parts = typed.toLowerCase().split("*");
  const isLike = (name) => {
    let from = 0;
    return parts.every((part) => {
      const at = name.toLowerCase().indexOf(part, from);
      from = at + part.length;
      return at >= 0;
    });
  };
  return indices.filter((index) => {
    const { key, test, pattern } = locks[index];
    return pattern === typed || isLike(key) || isLike(test ?? "");
  });
}

/** To each finding and each piece of advice that the lock drew. */
function cardLinks(report, lock) {
  return ["findings", "advice"].flatMap((list) =>
    lock[list]
      .toSorted((a, b) => a - b)
      .map((index) => {
        const { kind, rule } = report[list][index];
        const words = kind === "advice" ? `advice: ${rule}` : `⚠ ${rule}`;
        return element(`a.drew.${kind}`, { href: cardAddressOf(list, index) }, words);
      }),
  );
}

function statisticsCells({
  holds,
  refusals,
  wait_ms,
  hold_ms,
  most_lease_used,
  least_lease_left_ms,
}) {
  const spread = (times) =>
    times
      ? [
          `${duration(times.max)} at most`,
          holds > 1 &&
            element("small", `median ${duration(times.median)}, p99 ${duration(times.p99)}`),
        ]
      : "–";
  const cells = [number(holds), number(refusals), spread(wait_ms), spread(hold_ms)];
  cells.push(most_lease_used === null ? "–" : leaseUse(most_lease_used, least_lease_left_ms));
  return cells.map((cell) => element("td.figures", cell));
}

function leaseUse(share, leftMs) {
  const gauge = element(share < CLOSE_SHARE ? "span.gauge" : "span.gauge.close");
  gauge.style.setProperty("--share", `${Math.min(share, 1) * 100}%`);
  const left = leftMs < 0 ? `overran by ${duration(-leftMs)}` : `${duration(leftMs)} left`;
  return [
    gauge,
    `${number(Math.round(share * 100))}%`,
    element("small", share >= CLOSE_SHARE && "⚠ ", left),
  ];
}

/** Opens at the moment of `finding`, if there is one. */
function lockView(report, lock, finding) {
  const cited = finding?.events ?? [];
  const history = historyWith(
    [lock],
    cited.filter((event) => event.key === lock.key && isOnData(event)),
  );
  const lastStart = Math.max(0, history.steps.length - STEPS_IN_VIEW);
  const hasNodes = lock.events.some((event) => event.node > 0);
  const [picture, rows] = [element("div"), element("tbody.steps")];
  const status = element("span", { role: "status" });
  const slider = element("input", {
    type: "range",
    max: lastStart,
    "aria-label": "First step in view",
  });
  const start = () => slider.valueAsNumber;

  function show(from) {
    slider.value = from;
    const steps = history.steps.slice(start(), start() + STEPS_IN_VIEW);
    picture.replaceChildren(drawTimeline(history, steps, finding));
    rows.replaceChildren(...steps.flatMap((step) => stepRows(step, cited, lock.from_ms, hasNodes)));
    status.textContent = `Steps ${number(start() + 1)} to ${number(start() + steps.length)} of ${number(history.steps.length)}`;
  }
  let overlap = -1;
  function showNextOverlap() {
    overlap = (overlap + 1) % history.overlaps.length;
    show(history.overlaps[overlap].from - 4);
  }
  slider.addEventListener("input", () => show(start()));
  show(finding ? history.ranks.get(finding.moment.event) - STEPS_IN_VIEW + 4 : 0);

  const button = (words, onclick) => element("button", { onclick }, words);
  const controls = element(
    "div.controls",
    button("← Earlier", () => show(start() - STEPS_IN_VIEW + 1)),
    slider,
    button("Later →", () => show(start() + STEPS_IN_VIEW - 1)),
    history.overlaps.length > 0 && button("Next overlap", showNextOverlap),
    status,
  );
  return element(
    `section.lock.${finding?.kind ?? "plain"}`,
    element("a", { href: "#" }, "← Back to the report"),
    element(
      "h2",
      { tabindex: -1 },
      "Timeline of ",
      code(lock.key),
      lock.test && [" in ", code(lock.test)],
    ),
    finding && element("p.message", element("strong", `${headline(finding)}. `), finding.message),
    element("div.links", cardLinks(report, lock)),
    lastStart > 0 && controls,
    picture,
    table("Times", STATISTICS, element("tbody", element("tr", statisticsCells(lock.statistics)))),
    commandsTable(rows),
  );
}

function stepRows({ events, fault }, cited, startMs, hasNodes) {
  if (fault) return [asideRow(offset(fault.at_ms - startMs), "↯ clock, faults", code(fault.what))];
  const figure = (event) => cited.findIndex((other) => other.id === event.id) + 1;
  const listed = events.filter((event, index) => index < ROWS_PER_STEP_MAX || figure(event));
  const rows = listed.map((event) => {
    const row = eventRow(event, figure(event), startMs, hasNodes);
    row.classList.toggle("moment", event.id === cited.at(-1)?.id);
    return row;
  });
  const left = events.length - listed.length;
  if (left > 0)
    rows.push(
      asideRow(
        offset(events.at(-1).at_ms - startMs),
        "",
        `the last of ${number(left)} more like it`,
      ),
    );
  return rows;
}
