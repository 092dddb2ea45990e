// The whole page: the report, or one lock's timeline when the address names one.
/* global addressOf, adviceSection, banner, batches, code, element, exploredSection,
   findingsSection, lockView, locksSection, number, readAddress, table */

const ROWS_PER_BATCH = 20;
const RECOGNITIONS = {
  method: "the method that took it",
  "audit-keys": "--audit-keys",
  "native-lock": "LOCK.ACQUIRE",
  name: "its name",
  "owner-check": "a check of its owner",
  retry: "a retry after a refusal",
};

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
  const { findings, advice, locks, patterns, unplaced } = report;
  const unmatched = report.unmatched_keys.map((glob) => [
    code(`--audit-keys ${glob}`),
    " matched no lock.",
  ]);
  const warnings = [...report.warnings, ...unmatched];
  return element(
    "div",
    findings.length > 0 && findingsSection(report),
    advice.length > 0 && adviceSection(report),
    report.explored?.length > 0 && exploredSection(report),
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
      element("section", { id: "dropped" }, element("h2", "Left out"), element("p", dropped)),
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

/** Opens the card of a finding or of advice, in whichever batch it is. */
function showCard({ list, index }) {
  const [cards, more] = document.querySelectorAll(`#${list} > :is(.cards, .more)`);
  while (cards.childElementCount <= index) more.click();
  const card = cards.children[index];
  (card.matches("details") ? card : card.querySelector("details")).show();
  card.scrollIntoView();
  card.querySelector("summary").focus({ preventScroll: true });
}

async function main() {
  const [report, summary, dropped] = await unpack(document.getElementById("data").textContent);
  const [home, detail] = [overview(report, dropped), element("div")];
  document.body.replaceChildren(banner(report, summary), element("main", home, detail));

  /** The link that was followed from the report, and the timeline that was last open. */
  let [followed, left] = [null, null];
  home.addEventListener("click", (click) => (followed = click.target.closest("a") ?? followed));
  // The browser would put back where it had scrolled to, over the place that is shown here.
  history.scrollRestoration = "manual";
  function comeBack() {
    const href = addressOf(left.list, left.index);
    if (followed?.hash === href) return followed.focus();
    // After a reload no link was followed, and the address says which it would have been.
    if (left.list !== "locks") showCard(left);
    const link = home.querySelector(`#${left.list} a[href="${href}"]`);
    (link ?? home.querySelector("#locks input")).focus();
  }
  function route() {
    const place = readAddress(report, location.hash);
    const named = place && !place.isCard ? report[place.list][place.index] : undefined;
    const [lock, finding] =
      place?.list === "locks" ? [named] : [report.locks[named?.moment?.lock], named];
    home.hidden = Boolean(lock);
    detail.replaceChildren(lock ? lockView(report, lock, finding) : "");
    if (lock) detail.querySelector("h2").focus();
    else if (place) showCard(place);
    else if (left) comeBack();
    left = lock && place;
    detail.querySelector(".mark.moment")?.scrollIntoView({ block: "nearest", inline: "center" });
  }
  addEventListener("hashchange", route);
  route();
}

main();
