// The whole page: the report, or one lock's timeline when the address names one.
/* global batches, code, element, findingsSection, lockView, locksSection, number, table */

const ROWS_PER_BATCH = 20;
const RECOGNITIONS = {
  "audit-keys": "--audit-keys",
  "native-lock": "LOCK.ACQUIRE",
  name: "its name",
  "owner-check": "a check of its owner",
  retry: "a retry after a refusal",
};

function banner(report, summary) {
  const [sign, title] = {
    failed: ["✕", "The audit failed"],
    passed: ["✓", report.findings.length > 0 ? "The audit passed" : "No findings"],
    "no-locks": ["?", `No lock was seen${report.patterns.length > 0 ? " for --audit-keys" : ""}`],
  }[report.outcome];
  document.title = `${title} – lockyard`;
  const advice = [
    "An audit of nothing proves nothing. Check that the tests connect to ",
    code("$REDIS_URL"),
    "; if they do, name their locks with ",
    code("--audit-keys GLOB"),
    ".",
  ];
  return element(
    `header.${report.outcome}`,
    element("h1", element("span.verdict", { "aria-hidden": true }, sign), title),
    element("p", "lockyard audit: ", summary),
    report.outcome === "no-locks" && element("p.advice", advice),
  );
}

function tableSection(id, title, note, headings, rows) {
  if (rows.length === 0) return null;
  const body = element("tbody");
  const draw = (cells) =>
    element(
      "tr",
      cells().map((cell) => element("td", cell)),
    );
  const more = batches(body, rows, ROWS_PER_BATCH, draw);
  return element(
    "section",
    { id },
    element("h2", title),
    element("p", note),
    table(title, headings, body),
    more,
  );
}

function overview(report, dropped) {
  const { findings, locks, patterns, unplaced } = report;
  const unmatched = report.unmatched_keys.map((glob) => [
    code(`--audit-keys ${glob}`),
    " matched no lock.",
  ]);
  const warnings = [...report.warnings, ...unmatched];
  return element(
    "div",
    findings.length > 0 && findingsSection(report),
    warnings.length > 0 &&
      element(
        "section",
        { id: "warnings" },
        element("h2", "Warnings"),
        element(
          "ul",
          warnings.map((warning) => element("li", warning)),
        ),
      ),
    dropped &&
      element("section", { id: "dropped" }, element("h2", "Not shown"), element("p", dropped)),
    locks.length > 0 && locksSection(report),
    tableSection(
      "patterns",
      "Lock patterns",
      "Totals for the whole run, whatever the timelines left out.",
      ["Pattern", "Known for a lock by", "Holds", "Releases", "Refused"],
      patterns.map((totals) => () => [
        code(totals.pattern),
        RECOGNITIONS[totals.recognised_by],
        ...[totals.holds, totals.releases, totals.refusals].map(number),
      ]),
    ),
    tableSection(
      "unplaced",
      "Keys that were not audited",
      [
        "They were taken as a lock is, but nothing shows that they are locks. ",
        code("--audit-keys GLOB"),
        " says that they are.",
      ],
      ["Pattern", "First key", "Times taken"],
      unplaced.map(({ pattern, key, count }) => () => [code(pattern), code(key), number(count)]),
    ),
  );
}

function unpack(base64) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length).map((_, index) => letters.charCodeAt(index));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

async function main() {
  const [report, summary, dropped] = await unpack(document.getElementById("data").textContent);
  const [home, detail] = [overview(report, dropped), element("div")];
  document.body.replaceChildren(banner(report, summary), element("main", home, detail));

  let leftFrom = null;
  home.addEventListener("click", (click) => (leftFrom = click.target.closest("a") ?? leftFrom));
  function route() {
    const [, kind, index] = /^#(finding|lock)=(\d+)$/.exec(location.hash) ?? [];
    const finding = kind === "finding" ? report.findings[index] : undefined;
    const lock = report.locks[kind === "lock" ? index : finding?.moment.lock];
    home.hidden = Boolean(lock);
    detail.replaceChildren(lock ? lockView(lock, finding) : "");
    (lock ? detail.querySelector("h2") : leftFrom)?.focus();
    detail.querySelector(".mark.moment")?.scrollIntoView({ block: "nearest", inline: "center" });
  }
  addEventListener("hashchange", route);
  route();
}

main();
