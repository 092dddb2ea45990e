// What `explore` tried: a row for each use of a lock, and a column for each mishap.
/* global batches, cardAddressOf, code, counted, element, table */
/* exported exploredSection */

const USES_PER_BATCH = 50;
const OUTCOME_WORDS = {
  survived: "✓ survived",
  failed: "✕ failed",
  unrepeatable: "? unrepeatable",
  "not-reached": "not reached",
  "not-tried": "not tried",
};

function exploredSection(report) {
  const uses = [];
  for (const cell of report.explored) (uses[cell.use] ??= []).push(cell);
  const hasFailed = (cells) => cells.some((cell) => cell.outcome === "failed");
  uses.sort((one, other) => hasFailed(other) - hasFailed(one));
  const body = element("tbody");
  const more = batches(body, uses, USES_PER_BATCH, (cells) => useRow(report, cells));
  return element(
    "section",
    { id: "explored" },
    element("h2", "Mishaps"),
    element(
      "p",
      `Each use of a lock under each mishap, from ${counted(report.runs, "run")} of the command. `,
      "A dash means that the use has no place for the mishap.",
    ),
    table("Mishaps", ["Lock", ...uses[0].map((cell) => cell.mishap)], body),
    more,
  );
}

function useRow(report, cells) {
  const { key, pattern, site, test } = cells[0];
  const where = [site, test].filter(Boolean).map((text) => element("small", text));
  return element(
    "tr",
    element("th", { scope: "row" }, code(site ? pattern : key), where),
    cells.map((cell) => outcomeCell(report, cell)),
  );
}

function outcomeCell(report, { applies, outcome, note, replay }) {
  if (!applies) return element("td", { title: note }, "–");
  const cardIn = (list) => {
    const index = report[list].findIndex((finding) => finding.replay === replay);
    return index >= 0 && cardAddressOf(list, index);
  };
  const [href, words] = [cardIn("findings") || cardIn("advice"), OUTCOME_WORDS[outcome]];
  return element(
    `td.outcome.${outcome}`,
    element(href ? "a" : "span", href ? { href } : {}, words),
    note && element("small", note),
  );
}
