// A list of entries that can be updated without disturbing those already on the page.

import { h } from "../lib/dom.js";
import { entryItem } from "./turn.js";

export function timeline(context, { newestFirst = false } = {}) {
  const element = h("ol", { class: "stack tight timeline", "aria-label": "Turns" });
  let items = new Map();

  function show(entries) {
    const wanted = new Map();
    for (const entry of entries) {
      let key = `${entry.kind} ${entry.n}`;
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
