// A list of entries that can be updated without disturbing those already on the page.

import { consolePath, getExactly } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { computable } from "../lib/json.js";
import { entryItem } from "./turn.js";

const MOST_ENTRIES = 2000;

export async function fetchTurns(id, query) {
  const page = await getExactly(consolePath(id, "/turns"), query);
  const entries = page.entries.map((entry) => ({ ...entry, grade: computable(entry.grade) }));
  return { ...page, entries };
}

/** `page` with the turns that follow it, so that none leaves while it is being read. */
export async function withLaterTurns(id, page, filters) {
  const start = page.next ?? page.turns;
  const kept = page.entries.filter((entry) => entry.n < start);
  const isFull = kept.length >= MOST_ENTRIES;
  const later = await fetchTurns(id, { ...filters, start, limit: isFull ? 1 : 500 });
  if (isFull && later.turns > start) return { ...page, next: start, turns: later.turns };
  return { ...later, start: page.start, entries: [...kept, ...later.entries] };
}

export function timeline(context, { newestFirst = false } = {}) {
  const order = newestFirst ? "newest-first" : "";
  const element = h("ol", { class: `stack tight timeline ${order}`, "aria-label": "Turns" });
  let items = new Map();

  function show(entries) {
    const wanted = new Map();
    for (const entry of entries) {
      let key = `${entry.kind} ${entry.n} ${entry.at} ${entry.hasResult}`;
      while (wanted.has(key)) key += "+";
      wanted.set(key, items.get(key) ?? entryItem(entry, context));
    }
    for (const [key, item] of items) if (!wanted.has(key)) item.remove();
    const ordered = [...wanted.values()];
    (newestFirst ? ordered.reverse() : ordered).forEach((item, at) => {
      if (element.children[at] !== item) element.insertBefore(item, element.children[at] ?? null);
    });
    items = wanted;
  }

  return { element, show };
}
