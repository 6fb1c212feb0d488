// The list of live and stored episodes.

import { get, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { moment, number, shortId } from "../lib/format.js";
import { address, go } from "../lib/route.js";
import { episodeTitle, stateBadge } from "../parts/episode.js";
import { verdict } from "../parts/grade.js";
import { endingBadge, player } from "../parts/origin.js";
import {
  badge,
  empty,
  field,
  form,
  heading,
  linkButton,
  row,
  select,
  showError,
  submitButton,
  table,
} from "../parts/widgets.js";

const OUTCOMES = ["passed", "failed", "ungradeable", "error", "stopped", "unfinished", "ungraded"];

const COLUMNS = [
  "Episode",
  "Scenario or fixture",
  "World",
  "Model and label",
  "Turns",
  "Grade",
  "State",
  "Started",
];

function episodeRow(episode) {
  const id = episode.episode_id;
  const link = h(
    "a",
    { id: `episode-${id}`, href: address("episodes", id), title: id, "data-stop": true },
    h("code", {}, shortId(id)),
  );
  if (episode.problem)
    return [
      link,
      h("td", { colspan: COLUMNS.length - 1 }, badge("unreadable", "bad"), " ", episode.problem),
    ];
  return [
    link,
    row(episodeTitle(episode), episode.forked_from && badge("fork")),
    episode.world,
    player(episode),
    number(episode.turns),
    h("span", { title: episode.reason }, episode.grade ? verdict(episode.grade) : endingBadge(episode)),
    stateBadge(episode),
    h("span", { class: "muted" }, moment(episode.created_at)),
  ];
}

function filterForm(server, filters) {
  const apply = () => go(address("episodes", null, Object.fromEntries(new FormData(element))));
  const choice = (label, name, values) =>
    field(
      label,
      select([["", "Any"], ...values], filters[name], { id: name, name, onchange: apply }),
    );
  const placeholder = "Id, scenario, fixture, seed, model or label";
  const search = h("input", {
    id: "search",
    name: "search",
    type: "search",
    value: filters.search,
    placeholder,
    "data-search": true,
  });
  const worlds = new Set(
    [...server.worlds.map((world) => world.name), filters.world].filter(Boolean),
  );
  const element = form(
    apply,
    { class: "filters", role: "search" },
    field("Search", search),
    choice("World", "world", worlds),
    choice("State", "state", ["live", "stored"]),
    choice("Grade", "outcome", OUTCOMES),
    submitButton("Filter", { id: "filter", class: null }),
  );
  // The first answer may have to open every recording, so the page does not wait for it.
  get("/console/api/episodes", { worlds: true, state: "live", limit: 1 }).then((page) => {
    const more = page.worlds.filter((name) => !worlds.has(name));
    element.elements.world.append(...more.map((name) => h("option", { value: name }, name)));
  }, showError);
  return element;
}

function nothingFound(server, page, isNarrowed) {
  if (page.next)
    return empty(
      "No match so far",
      "None of the episodes searched matches. Older looks further back.",
    );
  if (isNarrowed)
    return empty(
      "No episode matches",
      "Try fewer filters.",
      linkButton("Show all", address("episodes")),
    );
  const kept = server.record
    ? "Each is recorded, and listed here."
    : "Recording is off, so each is listed only while it is live.";
  return empty(
    "No episodes yet",
    `Start one in Play, or connect an agent. ${kept}`,
    linkButton("Start an episode", address("play")),
  );
}

export async function episodesView({
  params: { search, world, state, outcome, after },
  signal,
  server,
}) {
  const filters = { search, world, state, outcome };
  const isFiltered = Object.values(filters).some(Boolean);
  const results = h("div", { class: "stack" });
  let shown = null;

  async function load() {
    const page = await get("/console/api/episodes", { ...filters, after });
    if (shown === (shown = JSON.stringify(page))) return;
    const focused = results.contains(document.activeElement) && document.activeElement.id;
    const pager = row(
      linkButton("Newest", after && address("episodes", null, filters), { id: "newest" }),
      linkButton(
        "Older",
        page.next && address("episodes", null, { ...filters, after: page.next }),
        { id: "older" },
      ),
    );
    fill(
      results,
      page.episodes.length
        ? table(COLUMNS, page.episodes.map(episodeRow), { "aria-label": "Episodes" })
        : nothingFound(server, page, isFiltered || after),
      (after || page.next) && pager,
    );
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  await load();
  // A search may open thousands of recordings, so it is not repeated unasked.
  if (!after && !search && !outcome && !world) poll(3000, signal, load, showError);
  return [
    heading("Episodes", null, linkButton("New episode", address("play"))),
    filterForm(server, filters),
    results,
  ];
}
