// Play: call a live episode's tools, see what each call did, and grade.

import { consolePath, get, getExactly, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { end, owned } from "../lib/owned.js";
import { address, go, refresh, remember } from "../lib/route.js";
import { answerBox } from "../parts/answer.js";
import { clockForm } from "../parts/clock.js";
import { composer } from "../parts/composer.js";
import { conversationCard } from "../parts/conversation.js";
import { episodeHeading, forker, notLive, taskCard } from "../parts/episode.js";
import { fetchGrade, gradeCard } from "../parts/grade.js";
import { isAnothers } from "../parts/origin.js";
import { sender } from "../parts/sender.js";
import { fetchTurns, timeline, withLaterTurns } from "../parts/timeline.js";
import { announce, button, empty, linkButton, notice, showError } from "../parts/widgets.js";

const RECENT_TURNS = 20;

/** The entry that ended the episode, or else the first turn that was refused for coming after. */
const ending = (entries) =>
  entries.find((entry) => entry.kind !== "note" && entry.grade) ??
  entries.find((entry) => entry.error?.code === "episode_over");

function finalGrade(last, episode, fork) {
  const why = episode.header.user ? "The conversation has ended" : "The answer was submitted";
  const grade = last.grade ?? episode.grade;
  const goOn = last.grade && button("Fork from before it", () => fork(last.n), { class: "link" });
  const over = notice([`${why}, so further calls are refused. `, last.kind === "turn" && goOn]);
  return h("div", { class: "stack tight" }, over, grade && gradeCard(grade, "Final grade"));
}

function notOwned(fork, isAgents) {
  const why = isAgents
    ? "This episode is an agent's, so calls made by hand do not belong in it. "
    : "This tab did not start this episode, and your calls become its turns. ";
  return notice([why, button("Fork it instead", () => fork(), { class: "link" })], "warn");
}

export async function playView({ id, params, signal, server }) {
  let episode = await get(consolePath(id));
  if (!episode.live) return notLive(server, episode, "play");
  const { tools } = await getExactly(consolePath(id, "/tools"));
  const [gradeSlot, below, fork] = [h("div"), h("div"), forker(server, episode)];
  const isOwned = id === owned.id;
  // A turn taken by hand would be scored as the agent's. A person may still play its user.
  const isAgents = !isOwned && isAnothers(episode);
  // With recording off, only the answer to a call has its result.
  const results = new Map();
  let [page, isOver, loading] = [null, false, Promise.resolve()];

  const { send, ...sent } = sender(id, showOutcome, () => episode.size);
  const answer =
    episode.scenario &&
    !isAgents &&
    answerBox(episode, {
      onGrade,
      onSubmit: (text) => onCall("submit", text),
      onEdit: () => showGrade(null),
    });
  const onChoose = (tool) => remember(address("play", id, { tool }));
  const calls =
    tools.length > 0 &&
    !isAgents &&
    composer(id, tools, { chosen: params.tool, answer, onCall, onChoose });
  const talk = episode.header.user && conversationCard(id, send, isAgents);
  const isOpen = (turn) => turn.n === page.turns - 1 && !turn.said;
  const context = { episode, isOpen, fork, reuse: calls.reuse, hidesMessages: Boolean(talk) };
  const turns = timeline(context, { newestFirst: true });

  /** A grade for an answer that is being tried out. It never replaces the final one. */
  function showGrade(grade) {
    if (!isOver) fill(gradeSlot, grade && gradeCard(grade));
  }

  async function onGrade(reply) {
    showGrade(await fetchGrade(id, reply));
    gradeSlot.scrollIntoView({ block: "nearest" });
  }

  async function loadTurns(outcome) {
    // Someone else's turns must not push out the one that is being read.
    const keepsAll = page && !outcome && (scrollY > 0 || turns.element.matches(":focus-within"));
    const turnsShown = page?.turns;
    page = await (keepsAll ? withLaterTurns(id, page) : fetchTurns(id, { start: -RECENT_TURNS }));
    if (episode.ephemeral && outcome && "result" in outcome) {
      results.set(page.turns - 1, { result: outcome.result, hasResult: true });
    }
    if (outcome && page.turns > turnsShown)
      for (const open of turns.element.querySelectorAll(".turn[open]")) open.open = false;
    const withResult = (entry) => ({
      ...entry,
      ...(entry.kind === "turn" && results.get(entry.n)),
    });
    // The final grade is above the turns.
    const withoutGrade = (entry) => (entry.kind === "turn" ? entry : { ...entry, grade: null });
    turns.show(page.entries.map(withResult).map(withoutGrade));
    const hint = "Call a tool. Its result appears here, beside the rows that it changed.";
    const isPart = page.start > 0 || page.next !== null;
    fill(
      below,
      page.turns === 0 && empty("No turns yet", hint),
      isPart && linkButton(`See all ${count(page.turns, "turn")}`, address("episodes", id)),
    );
  }

  /** Show the episode as it is now. */
  async function load(outcome) {
    const now = await get(consolePath(id));
    if (signal.aborted) return;
    if (!now.live) return refresh();
    if (page && !outcome && now.size === episode.size) return;
    await loadTurns(outcome);
    await talk?.update();
    episode = now;
    const last = ending(page.entries);
    showGrade(null);
    if (last && !isOver) {
      isOver = true;
      if (answer) answer.close();
      fill(gradeSlot, finalGrade(last, episode, fork));
    }
  }

  // One at a time, so that an older answer never replaces a newer one.
  const update = (outcome) => (loading = loading.catch(() => {}).then(() => load(outcome)));

  async function showOutcome(outcome) {
    await update(outcome);
    const newest = outcome.done ? gradeSlot : turns.element.querySelector("summary, .aside");
    const isSpeaking = talk?.element.contains(document.activeElement);
    if (!isSpeaking) newest?.scrollIntoView({ block: "nearest" });
  }

  async function onCall(tool, text) {
    const body = `{"tool":${JSON.stringify(tool)},"arguments":${text}}`;
    const { error, changes } = await send("/calls", body, "call");
    if (error) announce(`Error: ${error.message}`);
    else if (changes) announce(`${count(changes.length, "row")} changed`);
  }

  async function onAdvance(seconds) {
    const { now } = await send("/advance", { seconds }, "advance");
    if (now) announce(`The clock reads ${now}`);
  }

  async function finish() {
    await end(id);
    go(episode.ephemeral ? address("play") : address("episodes", id));
  }

  await update();
  poll(talk ? 500 : 2000, signal, () => update().then(sent.settle), showError);
  const again = address("play", null, { world: episode.world, scenario: episode.scenario });
  const isUnknown = params.tool && !tools.some((tool) => tool.name === params.tool);
  return [
    episodeHeading(
      episode,
      "play",
      linkButton("New episode", again),
      isOwned && button("End episode", finish),
    ),
    !isOwned && notOwned(fork, isAgents),
    isUnknown && notice(`This episode has no tool '${params.tool}'.`, "bad"),
    taskCard(episode, answer && answer.element),
    h(
      "div",
      { class: `split${talk ? " talking" : ""}` },
      talk?.element,
      h(
        "div",
        { class: "stack controls" },
        calls && calls.element,
        tools.length === 0 && notice("This world has no tools."),
        !isAgents && clockForm(onAdvance),
      ),
      h("div", { class: "stack" }, sent.element, gradeSlot, turns.element, below),
    ),
  ];
}
