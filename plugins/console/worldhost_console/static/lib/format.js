// Values as short text.

export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

export const clip = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

// An id begins with its time, so its end tells episodes apart.
export const shortId = (id) => id.slice(-8);

export const moment = (ms) =>
  new Date(ms).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

/** A reading of a world's clock, which is in UTC. */
export const instant = (ms) => new Date(ms).toISOString().replace(".000Z", "Z");

const UNITS = Object.entries({ day: 86_400_000, hour: 3_600_000, minute: 60_000 });

/** In the largest unit that gives it exactly. */
export function span(ms) {
  const [unit, size] = UNITS.find(([, each]) => ms > 0 && ms % each === 0) ?? ["second", 1000];
  return count(ms / size, unit);
}

export const pairs = (object) =>
  Object.entries(object)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(" ");
