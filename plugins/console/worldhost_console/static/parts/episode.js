// What the views of one episode share: its heading, facts and task, and ways to carry it on.

import { consolePath, getExactly } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { asText, count, shortId } from "../lib/format.js";
import { owned, play } from "../lib/owned.js";
import { address } from "../lib/route.js";
import { isAnothers, isInherited, originNotes, player } from "./origin.js";
import { jsonBlock, prose } from "./values.js";
import { badge, button, disclosure, empty, heading, linkButton, showError } from "./widgets.js";

export const stateBadge = (episode) => (episode.live ? badge("live", "live") : badge("stored"));

export const episodeTitle = (episode) => episode.scenario ?? episode.fixture ?? "Blank world";

/** Null when this server does not have the episode's world. */
export function forker(server, episode) {
  if (!server.worlds.some((world) => world.name === episode.world)) return null;
  return (at) => play(server, episode.world, { fork: episode.episode_id, at });
}

function facts(episode) {
  const parent = episode.forked_from;
  const origin = parent && [
    h("a", { href: address("episodes", parent.id) }, shortId(parent.id)),
    ` after ${count(parent.at, "turn")}`,
  ];
  const names = isInherited(episode) ? ["fixture", "seed"] : ["fixture", "seed", "model", "label"];
  const plain = names.filter((name) => episode[name] !== null);
  const items = [
    ["world", episode.world],
    ...plain.map((name) => [name, asText(episode[name])]),
    ...(isInherited(episode) && player(episode) ? [["label", player(episode)]] : []),
    ...(origin ? [["forked from", origin]] : []),
    ["id", h("code", {}, episode.episode_id)],
  ];
  const fact = ([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h("dl", { class: "facts" }, items.map(fact));
}

export function episodeHeading(episode, view, ...actions) {
  const id = episode.episode_id;
  const links = [
    ["play", "Open in Play", id === owned.id && episode.live],
    ["episodes", "Timeline", true],
    ["data", "Browse data", episode.live],
  ].map(([to, label, offered]) => offered && to !== view && linkButton(label, address(to, id)));
  return h(
    "header",
    { class: "stack tight" },
    h("div", {}, heading(episodeTitle(episode), stateBadge(episode), links, actions), facts(episode)),
    originNotes(episode),
  );
}

export function taskCard({ header: { scenario } }, beside) {
  if (!scenario) return null;
  const system =
    scenario.system && disclosure(h("summary", {}, "System prompt"), () => prose(scenario.system));
  return h(
    "section",
    { class: "task" },
    h("h3", {}, "Task"),
    h("div", {}, prose(scenario.prompt || "A conversation, which the user opens."), system),
    beside,
  );
}

export const optionsCard = (episode) =>
  disclosure(h("summary", {}, "Reset options and metadata"), () => {
    const slot = h("div");
    const show = ({ header: { options, metadata, world } }) =>
      fill(slot, jsonBlock({ world, options, metadata }));
    getExactly(consolePath(episode.episode_id)).then(show, showError);
    return slot;
  });

export function notLive(server, episode, view) {
  const fork = forker(server, episode);
  const resume = () => play(server, episode.world, { resume: episode.episode_id });
  const choices = isAnothers(episode)
    ? "It is an agent's, so fork it to work on a copy."
    : "Resume it to add turns to it, or fork it to work on a copy.";
  const advice = fork ? `Its recording is kept. ${choices}` : unserved(episode);
  return [
    episodeHeading(episode, view),
    empty(
      "This episode is not live",
      advice,
      fork && [!isAnothers(episode) && button("Resume", resume), button("Fork", () => fork())],
      linkButton("New episode", address("play")),
    ),
  ];
}

export const unserved = (episode) => `To resume or fork it, serve the world '${episode.world}'.`;
