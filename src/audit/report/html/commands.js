// Steps as rows of commands.
/* global code, element, meaning, offset, splitClient, table */
/* exported asideRow, commandsTable, eventRow */

function commandsTable(body) {
  return table("Commands", ["Step", "Time", "Client", "Does", "Command"], body);
}

/** `figure` is its number if a finding cites it. Its time is given since `startMs`. */
function eventRow(event, figure, startMs, hasNodes) {
  const { name, address } = splitClient(event.client);
  const words = element("span.meaning", meaning(event));
  return element(
    `tr.${event.action}`,
    element("td", figure > 0 && element("b.figure", figure)),
    element("td.time", offset(event.at_ms - startMs)),
    element(
      "td.client",
      element("bdi", name),
      " ",
      element("small", address, hasNodes && ` node ${event.node}`),
      event.sites?.map((site) => siteLine(site, name)),
    ),
    element("td.intent", event.intent),
    element(
      "td.command",
      event.command ? [code(event.command), " → ", code(event.reply), " ", words] : words,
      event.calls?.map((call) => element("div.call", code(call))),
    ),
  );
}

/** The line that sent a step, and its thread unless that is the client's `name` already. */
function siteLine({ file, line, function: caller, thread, library }, name) {
  return element(
    "div.site",
    { title: caller },
    thread !== name && thread && [element("bdi", thread), " "],
    file && code(line > 0 ? `${file}:${line}` : file),
    library && [" through ", code(library)],
  );
}

/** For what is no event. */
function asideRow(time, who, what) {
  return element(
    "tr",
    element("td"),
    element("td.time", time),
    element("td.client", who),
    element("td"),
    element("td.command", what),
  );
}
