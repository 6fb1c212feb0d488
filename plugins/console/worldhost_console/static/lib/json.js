// JSON that keeps 64-bit integers exact, where the browser can.

const LONG_NUMBER = /\d{16}/;

function keepDigits(_, value, context) {
  const isRounded = typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER;
  return isRounded && context?.source ? JSON.rawJSON(context.source) : value;
}

export const parse = (text) => JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);

export const isObject = (value) =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

/** Parse what someone typed. `name` says where, in the error. */
export function parseTyped(text, name) {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
}
