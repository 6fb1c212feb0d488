// JSON as it was written. JSON.parse turns 2.0 into 2, rounds 64-bit integers, and moves keys that
// look like numbers to the front.

const LONG_NUMBER = /\d{16}/;
// Valid JSON needs no commas or colons to be read.
const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:"[\]{}]+/g;

function keepDigits(_, value, context) {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isRounded && context?.source ? JSON.rawJSON(context.source) : value;
}

/** For numbers to compute with. Only those too large for that are kept as text. */
export const parse = (text) => JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);

/** An object whose keys stay in the order of `entries`. */
export function objectOf(entries) {
  const object = Object.fromEntries(entries);
  const keys = [...new Set(entries.map(([key]) => key))];
  const isInOrder = Object.keys(object).every((key, at) => key === keys[at]);
  return isInOrder ? object : new Proxy(object, { ownKeys: () => keys });
}

/** For values to show or send. JSON.stringify gives their numbers and keys back as written. */
export function parseExactly(text) {
  // This throws if the text is not valid.
  JSON.parse(text);
  const tokens = text.match(TOKENS);
  let at = 0;

  function until(end, readOne) {
    const items = [];
    while (tokens[at] !== end) items.push(readOne());
    at += 1;
    return items;
  }

  function read() {
    const token = tokens[at++];
    if (token === "[") return until("]", read);
    if (token === "{") return objectOf(until("}", () => [read(), read()]));
    const value = JSON.parse(token);
    const isRewritten = typeof value === "number" && String(value) !== token;
    return isRewritten && JSON.rawJSON ? JSON.rawJSON(token) : value;
  }

  return read();
}

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

export const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Parse what someone typed. `name` says where, in the error. */
export function parseTyped(text, name) {
  try {
    return parseExactly(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}

/** `value` with numbers that can be computed with. */
export const computable = (value) => value && parse(JSON.stringify(value));
