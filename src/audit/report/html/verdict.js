// The head of the page: how the command and the audit ended, and how much was looked at.
/* global code, counted, element, facts, firstFew, number */
/* exported banner */

const NAMES_IN_VIEW = 3;

function banner(report, summary) {
  const { outcome, command, traffic, refused, unplaced } = report;
  const [look, sign, title] = verdictOf(report);
  document.title = `${title} – lockyard`;
  const hint =
    traffic.steps === 0
      ? ["Check that the tests connect to ", code("$REDIS_URL"), "."]
      : ["If the tests take locks, name their keys with ", code("--audit-keys GLOB"), "."];
  const list = (names) => names.length > 0 && firstFew(names, NAMES_IN_VIEW);
  const refusal = ({ command, count }) => `${command} (${counted(count, "time")})`;
  const commands = counted(traffic.commands, "command");
  return element(
    `header.${look}`,
    element("h1", element("span.verdict", { "aria-hidden": true }, sign), title),
    element("p", "lockyard audit: ", summary),
    outcome === "no-locks" && element("p.hint", "An audit of nothing proves nothing. ", hint),
    facts([
      ["Command", command && `ended with status ${command.status}`],
      ["Traffic", `${commands}, ${number(traffic.steps)} on keys or channels`],
      ["Refused as unsupported", list(refused.map(refusal))],
      ["Not audited", list(unplaced.map(({ pattern }) => pattern))],
    ]),
  );
}

/** The page's look, its sign and its title. */
function verdictOf({ outcome, command, findings, patterns }) {
  if (command && command.status !== 0) {
    const title = outcome === "passed" ? "The command failed" : "The command and the audit failed";
    return ["failed", "✕", title];
  }
  return {
    failed: [outcome, "✕", "The audit failed"],
    passed: [outcome, "✓", findings.length > 0 ? "The audit passed" : "No findings"],
    "no-locks": [outcome, "?", `No lock was seen${patterns.length > 0 ? " for --audit-keys" : ""}`],
  }[outcome];
}
