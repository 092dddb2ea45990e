// The stretches of a timeline that show what went wrong, or where it can.
/* global duration, element */
/* exported drawBand, overlapBands, riskBands */

/** Overlaps that touch make one band. */
function overlapBands(overlaps) {
  const bands = [];
  for (const { from, to, ms } of overlaps) {
    const last = bands.at(-1);
    if (last && from <= last.to) {
      Object.assign(last, { to: Math.max(last.to, to), words: "Several hold the lock" });
    } else {
      const words = ms > 0 ? `Both hold the lock for ${duration(ms)}` : "Both hold the lock";
      bands.push({ kind: "overlap", from, to, ms, words });
    }
  }
  return bands;
}

/** For a hazard of two steps that should be one, the gap between them. */
function riskBands(history, finding) {
  if (!finding) return [];
  const { rule, events } = finding;
  const last = events.at(-1);
  const band = (id, words) => [
    { kind: "risk", from: history.ranks.get(id), to: history.ranks.get(last.id), words },
  ];
  const check = events.findLast((event) => event.action === "checked");
  if (check && ["racy-release", "blind-renewal"].includes(rule))
    return band(check.id, "The lease may end here");
  const hold = history.spans.get(last.hold)?.hold;
  const isLeaseLate = rule === "no-expiry" && hold?.leases[0]?.event === last.id;
  return isLeaseLate ? band(hold.id, "A crash here locks it for ever") : [];
}

function drawBand(scale, { kind, from, to, words }, countInView) {
  const label = element(
    `strong.${kind}-label`,
    { title: words },
    `⚠ ${countInView > 1 ? kind : words}`,
  );
  label.style.setProperty("--from", scale.x(from));
  label.style.setProperty("--to", scale.x(to));
  label.style.setProperty("--letters", label.textContent.length);
  return [scale.stretch(from, to, element(`div.band.${kind}`)), label];
}
