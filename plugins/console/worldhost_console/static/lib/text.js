// Text as nodes: each line in its own direction, and characters that cannot be seen made visible.

// The two joiners, U+200C and U+200D, are left alone: Persian words and emoji need them.
const CONTROL =
  /((?![\t\n]|\r\n)[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\u2060-\u2064\ufeff\u{e0000}-\u{e007f}])/u;
const RIGHT_TO_LEFT = /(?=\p{L})[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const QUOTED = /("(?:[^"\\]|\\.)*"?|“[^”]*”|(?<![\p{L}\d])'[^']*')/u;

/** By most of its words, since a Hebrew sentence may well begin with "ENG-12". */
export function directionOf(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "ltr";
  const words = text.split(/\s+/).filter((word) => /\p{L}/u.test(word) && !/\d/.test(word));
  const leftward = words.filter((word) => RIGHT_TO_LEFT.test(word));
  return leftward.length * 2 >= words.length ? "rtl" : "ltr";
}

function marker(character) {
  const code = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  const fields = { className: "control", dir: "ltr", textContent: `U+${code}` };
  return Object.assign(document.createElement("span"), fields);
}

// Splitting on a pattern with one group puts its matches at the odd places.
const splitOn = (pattern, text, onMatch, onRest) =>
  text.split(pattern).flatMap((part, at) => (at % 2 ? onMatch(part) : onRest(part)));

const visible = (text) => splitOn(CONTROL, text, marker, (rest) => rest);

function isolate(dir, nodes) {
  const element = Object.assign(document.createElement("bdi"), { dir });
  for (const node of nodes) element.append(node);
  return element;
}

/** What a line quotes has a direction of its own, as a value in `title="…"` does. */
function line(text) {
  const unquoted = text.split(QUOTED).filter((_, at) => at % 2 === 0);
  const quotation = (part) => isolate(directionOf(part), visible(part));
  return isolate(directionOf(unquoted.join(" ")), splitOn(QUOTED, text, quotation, visible));
}

/** Strings and elements that show `text` as its writer meant it. */
export const textNodes = (text) =>
  RIGHT_TO_LEFT.test(text) ? splitOn(/(\r?\n)/, text, (end) => end, line) : visible(text);
