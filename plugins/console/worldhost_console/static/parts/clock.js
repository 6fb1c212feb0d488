// Moves a live episode's clock on.

import { h } from "../lib/dom.js";
import { field, form, select, submitButton } from "./widgets.js";

const UNITS = [
  ["1", "seconds"],
  ["60", "minutes"],
  ["3600", "hours"],
  ["86400", "days"],
];

/** `onAdvance(seconds)` moves the clock. */
export function clockForm(onAdvance) {
  const amount = h("input", { type: "number", min: 0, step: "any", required: true });
  const unit = select(UNITS, "60", { "aria-label": "Unit" });
  // The clock counts milliseconds, and 1.1 × 3600 is not exact.
  const seconds = () => Math.round(amount.value * unit.value * 1000) / 1000;
  return form(
    () => onAdvance(seconds()),
    { class: "card clock", "aria-label": "Clock" },
    field("Move the clock by", amount),
    unit,
    submitButton("Advance", { class: null }),
  );
}
