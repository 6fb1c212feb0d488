// Shows the view that the address names.

import { catalog, token } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { listenForKeys } from "./lib/keys.js";
import { keepAlive, owned } from "./lib/owned.js";
import { leavePlace, returnToPlace } from "./lib/place.js";
import { address, current, refresh } from "./lib/route.js";
import { setUpTheme } from "./lib/theme.js";
import { button, clearToast, empty, linkButton } from "./parts/widgets.js";
import { dataView } from "./views/data.js";
import { episodeView } from "./views/episode.js";
import { episodesView } from "./views/episodes.js";
import { playView } from "./views/play.js";
import { runView } from "./views/run.js";
import { runsView } from "./views/runs.js";
import { startView } from "./views/start.js";
import { tokenView } from "./views/token.js";
import { worldView } from "./views/world.js";

// Each takes {id, params, signal, server}. The second is for an address that has an id.
const VIEWS = new Map([
  ["play", [startView, playView]],
  ["episodes", [episodesView, episodeView]],
  ["runs", [runsView, runView]],
  ["data", [dataView, dataView]],
  ["world", [worldView, worldView]],
]);
const main = document.querySelector("main");
const forgetToken = document.getElementById("forget-token");
let leaving = new AbortController();
let shownPage = null;
let shownAddress = null;

async function build({ view, id, params }, signal) {
  try {
    const server = await catalog();
    keepAlive(server.idle_seconds);
    const make = VIEWS.get(view)?.[id ? 1 : 0];
    if (make) return await make({ id, params, signal, server });
    return empty("No such page", "Check the address.", linkButton("Go to Play", address("play")));
  } catch (error) {
    if (error.status === 401) return tokenView();
    return empty(
      error.code === "unknown_episode" ? "No such episode" : "This page cannot be shown",
      error.message,
      button("Try again", refresh),
      linkButton("See all episodes", address("episodes")),
    );
  }
}

function updateHeader(view) {
  for (const link of document.querySelectorAll("#top nav a")) {
    const name = link.dataset.view;
    link.ariaCurrent = name === view ? "page" : null;
    if (name === "play" || name === "data") link.href = address(name, owned.id);
  }
  forgetToken.hidden = !token.value;
}

async function show() {
  leavePlace();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const route = current();
  main.ariaBusy = "true";
  const content = await build(route, signal);
  if (signal.aborted) return;

  const page = `${route.view}/${route.id}`;
  const focused = page === shownPage && document.activeElement.id;
  const isAnotherAddress = location.hash !== shownAddress;
  shownAddress = location.hash;
  clearToast();
  main.replaceChildren(h("div", { class: "page" }, content));
  main.ariaBusy = null;
  updateHeader(route.view);
  document.title = `${main.querySelector("h1")?.textContent ?? "Console"} · worldhost`;
  shownPage = page;
  if (returnToPlace() && isAnotherAddress) return;
  scrollTo(0, 0);
  const target =
    main.querySelector("[data-focus]") ?? (focused && document.getElementById(focused));
  if (target) target.focus();
  else main.focus({ preventScroll: true });
}

document.getElementById("skip").addEventListener("click", () => main.focus());
forgetToken.addEventListener("click", () => {
  token.value = null;
  refresh();
});
addEventListener("hashchange", show);
setUpTheme(document.getElementById("theme"));
listenForKeys();
show();
