// Who played an episode, for which run, and why it has no score.

import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { asText } from "../lib/format.js";
import { address } from "../lib/route.js";
import { statusBadge } from "./rollouts.js";
import { prose } from "./values.js";
import { badge, notice, row } from "./widgets.js";

const BY_HAND = "played by hand";
const ENDINGS = {
  error: "It ended in an error",
  stopped: "It was stopped",
  unfinished: "It is unfinished",
};

/** Whether its model and label are its parent's, which say nothing of who went on with it. */
export const isInherited = ({ forked_from: parent }) => Boolean(parent) && !parent.relabelled;

/** Whether it is filed under an agent, so that turns taken by hand do not belong in it. */
export const isAnothers = ({ model, label }) => Boolean(model || (label && label !== BY_HAND));

export function player(episode) {
  const names = [episode.model, episode.label].filter(Boolean).map(asText).join(" · ");
  return names && isInherited(episode) ? `fork of ${names}` : names;
}

export const endingBadge = ({ outcome }) => outcome in ENDINGS && badge(outcome, "warn");

function trialLine(rollout, episode) {
  const link = h("a", { href: address("runs", rollout.id), title: rollout.folder }, rollout.name);
  return [
    row(
      h("span", {}, `Trial ${rollout.trial} of the run `, link),
      statusBadge(rollout),
      rollout.replaced && badge("replaced by a later attempt"),
    ),
    rollout.stopped && notice(`The agent was stopped: it ${rollout.stopped}.`, "warn"),
    rollout.score === null && rollout.reason !== episode.reason && notice(rollout.reason, "warn"),
  ];
}

function trials(episode) {
  const slot = h("div", { class: "stack tight" });
  const trial = episode.header?.metadata.trial;
  if (trial === undefined || episode.forked_from) return null;
  const show = ({ runs }) =>
    runs.length
      ? fill(slot, runs.map((each) => trialLine(each, episode)))
      : fill(slot, h("p", {}, `Trial ${asText(trial)} of a run that has no result for it here.`));
  const onError = (error) => fill(slot, notice(`Its run is unknown: ${error.message}`, "warn"));
  get("/evals/runs", { episode: episode.episode_id }).then(show, onError);
  return slot;
}

/** What to know before reading the turns. */
export function originNotes(episode) {
  const ending = ENDINGS[episode.outcome];
  const note = !isInherited(episode) && episode.header?.metadata.note;
  return [
    ending && h("div", { class: "notice bad" }, `${ending}, and has no score:`, prose(episode.reason)),
    note && notice(asText(note)),
    trials(episode),
  ];
}
