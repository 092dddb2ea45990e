// What follows the # in the page's address: a timeline to open, or a card of the report to show.
/* exported addressOf, cardAddressOf, readAddress */

const ADDRESS_WORDS = { findings: "finding", advice: "advice", locks: "lock" };

/** A lock's timeline or, for a finding or advice, its moment there. `list` is the report's. */
function addressOf(list, index) {
  return `#${ADDRESS_WORDS[list]}=${index}`;
}

function cardAddressOf(list, index) {
  return `#card-of-${ADDRESS_WORDS[list]}=${index}`;
}

/** `{list, index, isCard}`, or nothing if it names nothing in the report. */
function readAddress(report, hash) {
  const [, card, word, digits] = /^#(card-of-)?(\w+)=(\d+)$/.exec(hash) ?? [];
  const list = Object.keys(ADDRESS_WORDS).find((list) => ADDRESS_WORDS[list] === word);
  const [index, isCard] = [Number(digits), Boolean(card) && list !== "locks"];
  return report[list]?.[index] && { list, index, isCard };
}
