// Long names, cut between characters and so that they can still be told apart.
/* global element */
/* exported keepingEnd, shortened */

const NAME_CHARACTERS_MAX = 64;
/** Of a longer name, so many are kept at each end, and around where it differs from another. */
const PART_CHARACTERS = 16;
const TOKEN_END_CHARACTERS = 4;

const segmenter = new Intl.Segmenter();

function characters(text) {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/** `name`, short enough for a label and unlike the other `names`. */
function shortened(name, names) {
  const own = characters(name);
  if (own.length <= NAME_CHARACTERS_MAX) return name;
  const differences = names
    .map(characters)
    .map((other) => own.findIndex((character, index) => character !== other[index]));
  const isKept = (index) =>
    index < PART_CHARACTERS ||
    index >= own.length - PART_CHARACTERS ||
    differences.some((at) => at >= 0 && Math.abs(index - at) <= PART_CHARACTERS / 2);
  const spell = (character, index) => (isKept(index) ? character : isKept(index - 1) ? "…" : "");
  return own.map(spell).join("");
}

/** Where there is no room for it all, its end stays: tokens often differ only there. */
function keepingEnd(text) {
  const all = characters(text);
  return [
    element("span.start", all.slice(0, -TOKEN_END_CHARACTERS).join("")),
    element("span.end", all.slice(-TOKEN_END_CHARACTERS).join("")),
  ];
}
