// Play, before there is an episode: choose a world, a scenario or a fixture, and reset options.

import { findWorld, get, worldPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { asText, clip, count, shortId } from "../lib/format.js";
import { parse, parseTyped } from "../lib/json.js";
import { owned, play } from "../lib/owned.js";
import { address, go, remember } from "../lib/route.js";
import {
  badge,
  field,
  form,
  heading,
  notice,
  row,
  select,
  submitButton,
  textBox,
} from "../parts/widgets.js";

const MOST_SCENARIOS = 200;
const FREE_PLAY = {
  id: "",
  title: "Free play",
  prompt: "Explore the world with no task and no grade.",
};
const SERVERS_CHOICE = {
  id: "",
  title: "The server's choice",
  prompt: "This server gives every episode a scenario.",
};
const ADVANCED = ["startup", "middleware", "setup_sql", "state_format"];

const choices = (server, world) => ({
  fixture: world.fixtures,
  clock_mode: server.clock_modes,
  user: ["script", "person"],
});

/** A sentence for each thing in the address that the form does not offer. */
function addressMistakes(params, offered, controls) {
  return Object.entries(params).flatMap(([name, value]) => {
    if (!controls.namedItem(name)) return [`The address has '${name}', which is no reset option.`];
    if (!value || !Object.hasOwn(offered, name) || offered[name].includes(value)) return [];
    const known = offered[name].join(", ") || "none";
    return [`There is no ${name.replace("_", " ")} '${value}'. The choices are: ${known}.`];
  });
}

function optionFields(server, world, params) {
  const fallback = (name, otherwise) => asText(world.defaults[name] ?? otherwise);
  const input = (name, placeholder) => h("input", { name, value: params[name], placeholder });
  const code = (name, placeholder) => textBox(params[name], { name, placeholder, class: "code" });
  // A value that the address got wrong stays chosen, so that no episode starts without it.
  const choice = (name) => {
    const values = new Set([...choices(server, world)[name], params[name]].filter(Boolean));
    return select([["", "Default"], ...values], params[name], { name });
  };
  return [
    field("User", choice("user"), {
      hint: "Who plays the scenario's user: its script, or a person in Play.",
    }),
    field("Fixture", choice("fixture")),
    h(
      "div",
      { class: "pair" },
      field("Seed", input("seed", fallback("seed", "Default"))),
      field("Clock", choice("clock_mode")),
    ),
    field("Start time", input("now", fallback("now", "Such as 2026-03-02T09:00:00Z"))),
    field("Actor", input("actor", fallback("actor", "Who the agent is, if the world asks"))),
    h(
      "details",
      { open: ADVANCED.some((name) => params[name]) },
      h("summary", {}, "More options"),
      h(
        "div",
        { class: "stack" },
        field("Startup keywords", code("startup", '{"name": "value"}'), { note: "JSON" }),
        field("Middleware", code("middleware", '["trace"]'), { note: "JSON" }),
        field("Setup SQL", code("setup_sql", "Runs before the first turn")),
        field("State format", input("state_format", "Default")),
      ),
    ),
  ];
}

function resetOptions(typed) {
  const options = Object.fromEntries(Object.entries(typed).filter(([, text]) => text.trim()));
  if (options.seed) {
    if (!/^\s*-?\d+\s*$/.test(options.seed)) throw new Error("The seed must be a whole number.");
    options.seed = parse(String(BigInt(options.seed)));
  }
  if (options.startup) options.startup = parseTyped(options.startup, "Startup keywords");
  if (options.middleware) options.middleware = parseTyped(options.middleware, "Middleware");
  return options;
}

function scenarioPicker(scenarios, initial, serverChooses) {
  let chosen = initial ?? "";
  const list = h("div", { class: "choices", role: "radiogroup", "aria-label": "Scenario" });
  const search = h("input", {
    type: "search",
    placeholder: `Search ${count(scenarios.length, "scenario")}`,
    "aria-label": "Search scenarios",
    "data-search": true,
    oninput: show,
    onkeydown: (event) => event.key === "Enter" && event.preventDefault(),
  });

  function option({ id, title = id, prompt, tags = [] }) {
    const onchange = () => (chosen = id);
    const radio = h("input", {
      type: "radio",
      name: "scenario",
      value: id,
      checked: id === chosen,
      onchange,
    });
    const about = h("span", { class: "muted" }, clip(prompt, 240));
    return h(
      "label",
      {},
      radio,
      h(
        "div",
        {},
        row(
          h("strong", {}, title),
          tags.map((tag) => badge(tag)),
        ),
        about,
      ),
    );
  }

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const matching = scenarios.filter((s) =>
      `${s.id} ${s.prompt} ${s.tags}`.toLowerCase().includes(wanted),
    );
    const shown = matching.slice(0, MOST_SCENARIOS);
    const rest = matching.length - shown.length;
    const kept = scenarios.filter((each) => each.id === chosen && !shown.includes(each));
    fill(
      list,
      [serverChooses ? SERVERS_CHOICE : FREE_PLAY, ...kept, ...shown].map(option),
      rest > 0 &&
        h("p", { class: "muted" }, `Search to find the other ${count(rest, "scenario")}.`),
      wanted && !matching.length && h("p", { class: "muted" }, "No scenario matches."),
    );
  }

  show();
  return h(
    "section",
    { class: "card stack" },
    h("h2", {}, "Scenario"),
    scenarios.length > 0 && search,
    list,
  );
}

export async function startView({ params, server }) {
  const world = findWorld(server, params.world);
  // Broken scenario files should not stand in the way of free play.
  const { scenarios = [], problem } = await get(worldPath(world, "/scenarios")).catch((error) => {
    if (error.status === 401) throw error;
    return { problem: `The scenarios cannot be listed: ${error.message}` };
  });
  const isUnknown = params.scenario && !scenarios.some((each) => each.id === params.scenario);
  const worlds = select(
    server.worlds.map((each) => each.name),
    world.name,
    {
      id: "world",
      onchange: () => go(address("play", null, { world: worlds.value })),
    },
  );
  const typed = () => Object.fromEntries(new FormData(element));
  const serverChooses = server.picks_scenario || Boolean(world.defaults.scenario);
  const nameDefaultFixture = () => {
    const unset = world.defaults.fixture
      ? `${world.defaults.fixture} (default)`
      : "None: empty tables";
    element.elements.fixture.options[0].text =
      typed().scenario || serverChooses ? "The scenario's own" : unset;
  };
  const offerUser = () => {
    const { user } = element.elements;
    const scenario = scenarios.find((each) => each.id === typed().scenario);
    user.disabled = !(scenario ? scenario.has_user : serverChooses);
    user.parentNode.hidden = user.disabled;
  };
  const onchange = ({ target }) => {
    if (!target.name) return;
    nameDefaultFixture();
    offerUser();
    remember(address("play", null, { world: world.name, ...typed() }));
  };
  const held = owned.id && [
    "Starting an episode ends this tab's current one, ",
    h("a", { href: address("play", owned.id) }, shortId(owned.id)),
    server.record ? ". Its recording stays." : ". Recording is off, so it will be lost.",
  ];
  const element = form(
    () => play(server, world.name, resetOptions(typed())),
    { class: "split start", onchange },
    scenarioPicker(scenarios, isUnknown ? "" : params.scenario, serverChooses),
    h(
      "section",
      { class: "card stack" },
      h("h2", {}, "Reset options"),
      field("World", worlds, { hint: clip(world.description ?? "", 200) }),
      optionFields(server, world, params),
      row(submitButton("Start episode"), h("kbd", {}, "Ctrl+Enter")),
    ),
  );
  nameDefaultFixture();
  offerUser();
  const { world: _, ...options } = params;
  const mistakes = addressMistakes(options, choices(server, world), element.elements);
  return [
    heading("New episode"),
    held && notice(held),
    problem && notice(problem, "bad"),
    isUnknown && !problem && notice(`This world has no scenario '${params.scenario}'.`, "bad"),
    mistakes.map((text) => notice(text, "bad")),
    element,
  ];
}
