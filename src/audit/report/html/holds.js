// The bars of a lane: its holds and their leases, its waits, and its updates of data.
/* global ACTIONS, counted, duration, element, keepingEnd */
/* exported drawHold, drawLeases, drawUpdates, drawWait */

/** Its words go where the lane's marks leave the most room. */
function drawBar(scale, { marks }, [from, to], kind, words, token = "") {
  const text = token ? keepingEnd(words + token) : element("span.start", words);
  const bar = element(`div.bar.${kind}`, { title: words + token }, element("div", text));
  const within = marks.map((mark) => mark.step.rank).filter((rank) => from < rank && rank < to);
  const [left, right] = scale.widest([from, ...within, to]);
  bar.style.paddingLeft = `calc(${scale.x(left)} - ${scale.x(from)})`;
  bar.style.paddingRight = `calc(${scale.x(to)} - ${scale.x(right)})`;
  return scale.stretch(from, to, bar);
}

function drawHold(scale, lane, { hold, from, to, until, isRobbed, isEndUnknown }) {
  const [kind, words] = hold.minority
    ? ["minority", "too few nodes, as "]
    : ["held", hold.shared ? "shares it as " : "holds it as "];
  return [
    drawBar(scale, lane, [from, to], isEndUnknown ? `${kind}.fading` : kind, words, hold.token),
    until > to && drawBar(scale, lane, [to, until], "believed", "thinks it still holds it"),
    isRobbed && scale.stretch(to, to, drawTheft()),
  ];
}

function drawTheft() {
  const { sign, words } = ACTIONS.robbed;
  const parts = [element("span.flag", element("span.verb", words)), element("span.sign", sign)];
  return element("div", element("div.mark.robbed", { "data-action": "robbed" }, parts));
}

/**
 * The lease as it stood at the last step in view, and the renewals that led to it. It is cut short
 * at the rank `limit`, where the lane's next hold begins.
 */
function drawLeases(history, scale, { hold, from, to }, limit) {
  const rankOf = (lease) => history.ranks.get(lease.event);
  const line = (kind, words) => element(`div.${kind}`, { title: words }, words);
  const leases = hold.leases.filter((lease) => rankOf(lease) <= scale.steps.at(-1).rank);
  if (leases.length === 0) return scale.stretch(from, to, line("lease.open", "no lease"));
  const lease = leases.at(-1);
  const ranOut = hold.end === "expired" && lease === hold.leases.at(-1);
  const end = ranOut ? to : Math.max(to === Infinity ? from : to, history.rankAt(lease.until_ms));
  const isCut = end > Math.min(limit, scale.steps.at(-1).rank);
  const words = `lease of ${duration(lease.until_ms - lease.from_ms)}`;

  // Under Redlock, each node's grant has a lease, and one renewal is one step on several nodes.
  const first = rankOf(leases[0]);
  const isRenewal = (rank) => rank > first && history.steps[rank].events[0].action !== "acquired";
  const renewals = [...new Set(leases.map(rankOf))].filter(isRenewal);
  const start = renewals.at(-1) ?? first;
  const count = `${history.isPartial ? "at least " : ""}${counted(renewals.length, "renewal")}`;
  return [
    start > first && scale.stretch(first, start, line("renewals", count)),
    scale.stretch(start, Math.min(end, limit), line(isCut ? "lease.open" : "lease", words)),
  ];
}

/** In a deadlock, from the lane's first refusal to just past the last step that shows the wait. */
function drawWait(history, scale, lane, { events }) {
  const isCited = (event) => event.action === "refused" && events.some(({ id }) => id === event.id);
  const from = lane.marks.find((mark) => mark.events.some(isCited))?.step.rank;
  const to = history.ranks.get(events.at(-1).id) + 0.5;
  return from < to && drawBar(scale, lane, [from, to], "waiting", "waits for it");
}

/** Joins each write to the read before it. */
function drawUpdates(scale, lane) {
  return lane.marks.slice(1).map((mark, index) => {
    const before = lane.marks[index];
    const isUpdate = before.events[0].action === "read" && mark.events[0].action === "written";
    const ranks = [before.step.rank, mark.step.rank];
    return isUpdate && drawBar(scale, lane, ranks, "update", "reads, then writes");
  });
}
