// Play: call a live episode's tools, see what each call did, and grade.

import { consolePath, get, hostPath, poll, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { end, owned } from "../lib/owned.js";
import { address, go, refresh, remember } from "../lib/route.js";
import { composer } from "../parts/composer.js";
import { episodeHeading, forker, notLive, taskCard } from "../parts/episode.js";
import { fetchGrade, gradeCard } from "../parts/grade.js";
import { timeline } from "../parts/timeline.js";
import {
  announce,
  button,
  empty,
  form,
  linkButton,
  notice,
  showError,
  submitButton,
} from "../parts/widgets.js";

const RECENT_TURNS = 20;

function gradeForm(id, onGrade) {
  const answer = h("input", {
    placeholder: "Answer, if the task asks for one",
    "aria-label": "Answer",
  });
  return form(
    async () => onGrade(await fetchGrade(id, answer.value)),
    { class: "grading", "aria-label": "Grading" },
    answer,
    submitButton("Grade", { class: null, title: "Takes no turn. The submit tool ends the task." }),
  );
}

function finalGrade({ n, grade }, fork) {
  const goOn = button("Fork from before it", () => fork(n), { class: "link" });
  const over = notice(["The answer was submitted, so further calls are refused. ", goOn]);
  return h("div", { class: "stack tight" }, over, gradeCard(grade, "Final grade"));
}

export async function playView({ id, params, signal, server }) {
  let episode = await get(consolePath(id));
  if (!episode.live) return notLive(server, episode, "play");
  const { tools } = await get(consolePath(id, "/tools"));
  const [gradeSlot, below] = [h("div"), h("div")];
  let isCalling = false;

  const onChoose = (tool) => remember(address("play", id, { tool }));
  const calls = tools.length > 0 && composer(tools, params.tool, { onCall, onChoose });
  const isOpen = (turn) => turn.n === episode.turns - 1;
  const context = { episode, isOpen, fork: forker(server, episode), reuse: calls.reuse };
  const turns = timeline(context, { newestFirst: true });

  async function load(outcome) {
    const page = await get(consolePath(id, "/turns"), { start: -RECENT_TURNS });
    const last = page.entries.findLast((entry) => entry.kind === "turn");
    // With recording off, only the answer to the call has its result.
    if (outcome && last && episode.ephemeral)
      Object.assign(last, { result: outcome.result, hasResult: true });
    if (page.turns > episode.turns) fill(gradeSlot);
    episode = { ...episode, turns: page.turns };
    if (outcome)
      for (const open of turns.element.querySelectorAll(".turn[open]")) open.open = false;
    turns.show(page.entries);
    const submitted = page.entries.findLast((entry) => entry.kind === "turn" && entry.grade);
    if (submitted) fill(gradeSlot, finalGrade(submitted, context.fork));
    fill(
      below,
      page.turns === 0 &&
        empty(
          "No turns yet",
          "Call a tool. Its result appears here, beside the rows that it changed.",
        ),
      page.start > 0 && linkButton(`See all ${count(page.turns, "turn")}`, address("episodes", id)),
    );
  }

  async function onCall(tool, text) {
    isCalling = true;
    try {
      const outcome = await post(
        hostPath(id, "/calls"),
        `{"tool":${JSON.stringify(tool)},"arguments":${text}}`,
      );
      await load(outcome);
      turns.element.firstChild.querySelector("summary")?.scrollIntoView({ block: "nearest" });
      announce(
        outcome.error
          ? `Error: ${outcome.error.message}`
          : `${count(outcome.changes.length, "row")} changed`,
      );
    } finally {
      isCalling = false;
    }
  }

  async function catchUp() {
    const now = await get(consolePath(id));
    if (signal.aborted || isCalling) return;
    if (!now.live) refresh();
    else if (now.turns > episode.turns) await load();
  }

  async function finish() {
    await end(id);
    go(episode.ephemeral ? address("play") : address("episodes", id));
  }

  function showGrade(grade) {
    fill(gradeSlot, gradeCard(grade)).scrollIntoView({ block: "nearest" });
  }

  await load();
  poll(2000, signal, catchUp, showError);
  const again = address("play", null, { world: episode.world, scenario: episode.scenario });
  const isOwned = id === owned.id;
  return [
    episodeHeading(
      episode,
      "play",
      linkButton("New episode", again),
      isOwned && button("End episode", finish),
    ),
    !isOwned &&
      notice(
        [
          "This tab did not start this episode, and your calls become its turns. ",
          button("Fork it instead", () => context.fork(), { class: "link" }),
        ],
        "warn",
      ),
    taskCard(episode, gradeForm(id, showGrade)),
    h(
      "div",
      { class: "split" },
      calls ? calls.element : notice("This world has no tools."),
      h("div", { class: "stack" }, gradeSlot, turns.element, below),
    ),
  ];
}
