// How the page says things.
/* exported ACTIONS, counted, duration, headline, isOnData, meaning, offset, number, splitClient */

/** Each action's sign on a timeline, and its meaning. */
const ACTIONS = {
  acquired: { sign: "▶", words: "takes the lock" },
  refused: { sign: "○", words: "is refused" },
  renewed: { sign: "↻", words: "renews" },
  released: { sign: "■", words: "releases" },
  checked: { sign: "?", words: "checks the owner" },
  late: { sign: "!", words: "acts on a lock it has lost" },
  intruded: { sign: "✕", words: "hits another's lock" },
  expired: { sign: "◆", words: "lease ends" },
  lost: { sign: "▼", words: "server loses it" },
  robbed: { sign: "✂", words: "taken away" },
  flushed: { sign: "¶", words: "test ends" },
  read: { sign: "R", words: "reads" },
  written: { sign: "W", words: "writes" },
  waited: { sign: "…", words: "waits" },
  fault: { sign: "↯", words: "clock move or fault" },
};

/** For each intent, the action of a step that does just that. */
const AS_MEANT = {
  take: "acquired",
  renew: "renewed",
  release: "released",
  check: "checked",
  wait: "waited",
  read: "read",
  write: "written",
};

const HEADLINES = {
  "double-hold": "Two holders at once",
  "stolen-release": "One holder hit another's lock",
  "lease-overrun": "The work outlasted the lease",
  "no-expiry": "A lock that may never expire",
  "shared-token": "Holders cannot be told apart",
  "blind-release": "Released with no owner check",
  "racy-release": "Checked and released in two steps",
  "blind-renewal": "Renewed with no atomic owner check",
  "leaked-lock": "A lock that was never released",
  "lost-update": "One write undid another",
  deadlock: "Holders waited for each other",
  "ignored-refusal": "The work went on after a refusal",
  "ignored-loss": "The work went on after the lock was lost",
  "failed-release": "A release that did nothing",
  "self-refusal": "Refused by its own lock",
  "key-collision": "A lock and data share a key",
  "test-failure": "The tests failed under a mishap",
  "lock-order": "Locks taken in opposite orders",
  "unguarded-write": "An update that no one hold covers",
  "racy-acquire": "Checked and taken in two steps",
  "odd-lease": "A time that may be in the wrong unit",
  "not-held": "Acted on a lock that it did not hold",
  "busy-retry": "Retried with no pause",
};

const DAY_MS = 86_400_000;
const UNITS = [
  [DAY_MS, "d"],
  [3_600_000, "h"],
  [60_000, "min"],
  [1000, "s"],
];

const number = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function duration(ms) {
  const [size, unit] = UNITS.find(([size]) => ms >= size) ?? [1, "ms"];
  return `${number(ms / size)} ${unit}`;
}

/** Exact to the millisecond, however far the clock has jumped. */
function offset(signedMs) {
  const ms = Math.abs(signedMs);
  const days = ms >= DAY_MS ? `${number(Math.floor(ms / DAY_MS))} d ` : "";
  const time =
    ms < 60_000 ? `${(ms / 1000).toFixed(3)} s` : new Date(ms % DAY_MS).toISOString().slice(11, 23);
  return `${signedMs < 0 ? "−" : "+"}${days}${time}`;
}

/** A client is "name (address)", or an address alone. */
function splitClient(client) {
  const [, name = client, address = ""] = /^(.*) \(([^()]*)\)$/.exec(client) ?? [];
  return { name, address };
}

function headline({ rule }) {
  return HEADLINES[rule] ?? rule;
}

/** Such a step is on no lock's timeline, and only findings have it. */
function isOnData({ action }) {
  return ["read", "written", "waited"].includes(action);
}

/** What came of a step, unless it simply did what was meant. */
function meaning({ action, intent }) {
  if (AS_MEANT[intent] === action) return "";
  const isInVain = action === "checked" && ["release", "renew"].includes(intent);
  return isInVain ? "changes nothing" : ACTIONS[action].words;
}
