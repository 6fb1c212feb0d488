// A grade, with a line for each expectation.

import { hostPath, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { jsonBlock } from "./values.js";
import { announce, badge, row } from "./widgets.js";

export function verdict(grade) {
  if (grade.ungradeable) return badge("ungradeable", "warn");
  const score = typeof grade.score === "number" ? ` ${grade.score.toFixed(2)}` : "";
  return grade.passed ? badge(`passed${score}`, "good") : badge(`failed${score}`, "bad");
}

const MARKS = { met: ["✓", "good"], "not met": ["✕", "bad"], "not tried": ["?", "muted"] };

function line({ passed, wanted, found, guard, untried }) {
  const state = passed ? "met" : untried ? "not tried" : "not met";
  const [sign, tone] = MARKS[state];
  return h(
    "li",
    {},
    h("span", { class: `mark ${tone}`, role: "img", "aria-label": state }, sign),
    h(
      "div",
      {},
      h("p", {}, wanted, " ", guard && badge("guard")),
      h("p", { class: "muted" }, untried ? "Not tried: " : "Found ", found),
    ),
  );
}

export function gradeCard(grade, title = "Grade") {
  // A note can hold anything under the name `grade`.
  if (!Array.isArray(grade.lines)) return jsonBlock(grade);
  const met = grade.lines.filter((each) => each.passed).length;
  const tally = grade.ungradeable ?? `${met} of ${grade.lines.length} expectations met`;
  return h(
    "section",
    { class: "card grade", "aria-label": "Grade" },
    row(h("h2", {}, title), verdict(grade), h("span", { class: "muted" }, tally)),
    h("ul", {}, grade.lines.map(line)),
  );
}

export async function fetchGrade(id, answer) {
  const grade = await post(hostPath(id, "/grade"), answer ? { answer } : {}).catch((error) => {
    if (error.code === "ungradeable") return error.details;
    throw error;
  });
  announce(`Grade: ${verdict(grade).textContent}`);
  return grade;
}
