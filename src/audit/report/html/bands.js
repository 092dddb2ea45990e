// The stretches of a timeline that show what went wrong, or where it can.
/* global duration, element */
/* exported drawBands, findingBands, overlapBands */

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

/** The stretches that a finding is about, of those that are whole in this history. */
function findingBands(history, lanes, finding) {
  if (!finding) return [];
  const band = ([from, to, words]) => ({
    kind: "risk",
    from: history.ranks.get(from?.id),
    to: history.ranks.get(to?.id),
    words,
  });
  return stretchesOf(finding, history, lanes)
    .map(band)
    .filter(({ from, to }) => from <= to);
}

/** Each is a first event or hold, a last event, and words. */
function stretchesOf({ rule, events }, history, lanes) {
  const all = (action) => events.filter((event) => event.action === action);
  const [last, write] = [events.at(-1), all("written").at(-1)];
  switch (rule) {
    case "racy-release":
    case "blind-renewal":
      return [[all("checked").at(-1), last, "The lease may end here"]];
    case "racy-acquire":
      return [[events[0], last, "Another client can take it here"]];
    case "no-expiry": {
      const hold = history.spans.get(last.hold)?.hold;
      const isLeaseLate = hold?.leases[0]?.event === last.id;
      return isLeaseLate ? [[hold, last, "A crash here locks it for ever"]] : [];
    }
    case "unguarded-write":
      return [[all("read").at(-1), write, "Another client can write here"]];
    case "lost-update":
      return [[all("written").at(-2), write, "The second write undoes the first"]];
    case "ignored-refusal":
      return [[all("refused")[0], write, "Refused, and the work goes on"]];
    case "ignored-loss":
      return [[all("late")[0], write, "The lock is lost, and the work goes on"]];
    case "deadlock": {
      const refusals = all("refused");
      const isFirst = (event) => refusals.find(({ key }) => key === event.key) === event;
      const isDrawn = refusals.every((event) => history.ranks.has(event.id));
      const words = refusals.filter(isFirst).length > 2 ? "All wait" : "Both wait";
      return isDrawn ? [[refusals.findLast(isFirst), last, words]] : [];
    }
    case "lock-order":
      return nestedTakes(all("acquired"), history, lanes).map((pair, index, { length }) => [
        ...pair,
        length === 2 ? ["One order", "The opposite order"][index] : `Order ${index + 1}`,
      ]);
    default:
      return [];
  }
}

/** Pairs each take with that of the lock which its client then held. */
function nestedTakes(takes, history, lanes) {
  const ownerOf = (take) =>
    lanes.find((lane) => lane.spans.some((span) => span.hold.id === take.hold))?.owner;
  return takes.flatMap((inner) => {
    const isOpen = (take) => history.spans.get(take.hold)?.until >= history.ranks.get(inner.id);
    const isOuter = (take) => take.id < inner.id && take.key !== inner.key && isOpen(take);
    const outer = takes.findLast((take) => isOuter(take) && ownerOf(take) === ownerOf(inner));
    return outer ? [[outer, inner]] : [];
  });
}

/** Only those that are `labelled` get words, so that two labels do not cover each other. */
function drawBands(scale, bands, labelled) {
  const isCrowded = labelled.length > 1;
  const drawLabel = ({ kind, from, to, words }) => {
    const text = `⚠ ${isCrowded && kind === "overlap" ? kind : words}`;
    const label = element(`strong.${kind}-label`, { title: words }, text);
    label.style.setProperty("--from", scale.x(from));
    label.style.setProperty("--to", scale.x(to));
    label.style.setProperty("--letters", text.length);
    return label;
  };
  return element(
    isCrowded ? "div.bands.crowded" : "div.bands",
    bands.map(({ kind, from, to }) => scale.stretch(from, to, element(`div.band.${kind}`))),
    labelled.map(drawLabel),
  );
}
