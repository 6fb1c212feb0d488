// What the world did by itself between the turns: timers, events and advances of the clock.

import { h } from "../lib/dom.js";
import { asText, clip, count, instant, span } from "../lib/format.js";
import { changeList } from "./changes.js";
import { errorBlock, jsonBlock } from "./values.js";
import { badge, button, disclosure, part } from "./widgets.js";

const AT_A_TIME = 20;
const KINDS = { timer: "Timer", event: "Event", on_advance: "Hook" };

export const actorBadge = (actor) => actor && badge(`by ${clip(asText(actor), 40)}`, "accent");

function firing({ kind, name, world, actor, clock, given, error, changes }) {
  const summary = h(
    "summary",
    { "data-stop": true },
    h("span", { class: "number" }, KINDS[kind] ?? kind),
    h("strong", {}, world === "main" ? name : `${world}.${name}`),
    h("span", { class: "preview" }, instant(clock)),
    actorBadge(actor),
    error && badge(asText(error.code), "bad"),
    changes.length > 0 && badge(count(changes.length, "row"), "warn"),
  );
  const body = () =>
    h(
      "div",
      { class: "sides body" },
      h(
        "div",
        { class: "stack tight" },
        part(kind === "event" ? "Call" : "Given", jsonBlock(given)),
        error && part("Error", errorBlock(error)),
      ),
      part("Rows changed", changeList(changes)),
    );
  return disclosure(summary, body, { class: `turn world${error ? " failed" : ""}` });
}

/** One wait can set off thousands, so the later ones are shown when they are asked for. */
export function firings(all = []) {
  const rest = all.slice(AT_A_TIME);
  const showMore = () => more.replaceWith(...firings(rest));
  const label = `… ${count(rest.length, "more thing")} that the world did`;
  const more = rest.length > 0 && button(label, showMore, { class: "link" });
  return [...all.slice(0, AT_A_TIME).map(firing), more].filter(Boolean);
}

export function advance({ clock, ms, failed, world_after: fired }) {
  const move = failed ? "An advance of the clock failed:" : "The clock moved on by";
  const text = ms !== null && `${move} ${span(ms)}, from ${instant(clock)}.`;
  return [text && h("p", { class: "aside" }, text), firings(fired)];
}
