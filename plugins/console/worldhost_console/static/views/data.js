// Data: the tables of a live episode, and read-only SQL.

import { consolePath, get, poll, postExactly } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { count, number, shortId } from "../lib/format.js";
import { address, refresh, remember } from "../lib/route.js";
import { episodeHeading, episodeTitle, notLive } from "../parts/episode.js";
import { cell } from "../parts/values.js";
import {
  empty,
  field,
  form,
  heading,
  linkButton,
  notice,
  row,
  showError,
  submitButton,
  table,
  textBox,
} from "../parts/widgets.js";

const PAGE = 50;

const quoted = (name) => `"${name.replaceAll('"', '""')}"`;

const cells = (rows) => rows.map((values) => values.map((value) => cell(value)));

async function chooseEpisode() {
  const { episodes, next } = await get("/console/api/episodes", { state: "live" });
  const rows = episodes
    .filter((each) => !each.problem)
    .map((each) => [
      h(
        "a",
        { href: address("data", each.episode_id), "data-stop": true },
        h("code", {}, shortId(each.episode_id)),
      ),
      episodeTitle(each),
      each.world,
      number(each.turns),
    ]);
  const all = address("episodes", null, { state: "live" });
  return [
    heading("Data", rows.length > 0 && h("span", { class: "muted" }, "Choose a live episode.")),
    rows.length
      ? table(["Episode", "Scenario or fixture", "World", "Turns"], rows)
      : empty(
          "No live episodes",
          "Only a live episode has tables. Start one, or fork a stored one.",
          linkButton("Start an episode", address("play")),
        ),
    next && row(linkButton("See all live episodes", all)),
  ];
}

function tableList(id, stores, chosen) {
  const link = (store, each, at) =>
    h(
      "a",
      {
        id: `table-${store.path}-${at}`,
        href: address("data", id, { store: store.path, table: each.name }),
        "aria-current": each === chosen && "true",
      },
      h("span", {}, each.name),
      h("small", {}, each.rows === null ? each.kind : number(each.rows)),
    );
  const groups = stores.map((store) => [
    h("h2", {}, store.path, h("small", {}, store.world)),
    store.tables.length
      ? store.tables.map((each, at) => link(store, each, at))
      : h("small", {}, "No tables"),
  ]);
  return h("nav", { class: "card tables", "aria-label": "Tables" }, groups);
}

function pageOfRows(id, chosen, place, answer) {
  const { offset, sort, desc } = place;
  const to = (change) => address("data", id, { ...place, offset: null, ...change });
  const column = (name, at) => {
    const order = name === sort && (desc ? "descending" : "ascending");
    const href = to({ sort: name, desc: order === "ascending" ? 1 : null });
    return h("th", { "aria-sort": order }, h("a", { id: `sort-${at}`, href }, name));
  };
  const rows = answer.rows.slice(0, PAGE);
  const hasMore = answer.truncated || answer.rows.length > PAGE;
  const total = chosen.rows === null ? "" : ` of ${number(chosen.rows)}`;
  const range = rows.length
    ? `Rows ${number(offset + 1)} to ${number(offset + rows.length)}${total}`
    : "No rows";
  const turn = (label, offered, start) =>
    linkButton(label, offered && to({ offset: start }), { id: label, class: "button small" });
  return [
    h(
      "div",
      { class: "row spread" },
      row(h("h2", {}, chosen.name), h("span", { class: "muted" }, range)),
      row(
        turn("Previous", offset > 0, Math.max(0, offset - PAGE)),
        turn("Next", hasMore, offset + rows.length),
      ),
    ),
    table(answer.columns.map(column), cells(rows), { class: "grid", "aria-label": "Rows" }),
  ];
}

function queryResult({ columns, rows, truncated }) {
  const tally =
    count(rows.length, "row") +
    (truncated ? ", and more that were left out. Narrow the query, or use OFFSET." : "");
  return [
    h("p", { class: "muted" }, tally),
    table(columns, cells(rows), { class: "grid", "aria-label": "Rows" }),
  ];
}

function chooseTable(stores, params) {
  const all = stores.flatMap((store) =>
    store.tables.map((table) => ({ store: store.path, table })),
  );
  if (!params.table) return all[0];
  return all.find(
    ({ store, table }) => store === (params.store ?? "main") && table.name === params.table,
  );
}

export async function dataView({ id, params, signal, server }) {
  if (!id) return chooseEpisode();
  const episode = await get(consolePath(id));
  if (!episode.live) return notLive(server, episode, "data");
  const { stores } = await get(consolePath(id, "/tables"));
  const chosen = params.sql ? undefined : chooseTable(stores, params);
  const results = h("div", { class: "stack tight" });
  // SQL that was typed and not run comes back with its address, as after Resume.
  const unsent = draft(id, "sql", () => ({}));
  const editor = textBox(params.sql, {
    id: "sql",
    class: "code",
    required: true,
    "data-search": true,
    oninput: () => Object.assign(unsent, { sql: editor.value, at: location.hash }),
  });

  async function show(sql, render) {
    // The rows of an earlier query must not stand under this one if it fails.
    fill(results);
    try {
      fill(results, render(await postExactly(consolePath(id, "/query"), { sql })));
    } catch (error) {
      if (error.code !== "query_error") throw error;
      fill(results, h("p", { class: "notice bad", role: "alert" }, error.message));
    }
  }

  async function run() {
    unsent.at = null;
    remember(address("data", id, { sql: editor.value }));
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    await show(editor.value, queryResult);
  }

  if (params.sql) {
    await show(params.sql, queryResult);
  } else if (chosen) {
    const offset = Math.max(0, Number.parseInt(params.offset, 10) || 0);
    const place = {
      store: chosen.store,
      table: chosen.table.name,
      sort: params.sort,
      desc: params.desc,
      offset,
    };
    const order = params.sort
      ? ` ORDER BY ${quoted(params.sort)}${params.desc ? " DESC" : ""}`
      : "";
    editor.value = `SELECT * FROM ${chosen.table.reference}${order}`;
    await show(`${editor.value} LIMIT ${PAGE + 1} OFFSET ${offset}`, (answer) =>
      pageOfRows(id, chosen.table, place, answer),
    );
  } else {
    fill(
      results,
      notice(
        params.table
          ? `There is no table '${params.table}' in that store.`
          : "This world has no tables.",
      ),
    );
  }
  if (unsent.at === location.hash) {
    editor.value = unsent.sql;
    results.prepend(h("p", { class: "muted" }, "The SQL above has not been run yet."));
  }
  poll(2000, signal, async () => (await get(consolePath(id))).live || refresh(), showError);
  const list = tableList(id, stores, chosen?.table);
  const query = form(
    run,
    { class: "card stack tight" },
    field("SQL", editor, { note: "read-only" }),
    row(submitButton("Run"), h("kbd", {}, "Ctrl+Enter")),
  );
  return [
    episodeHeading(episode, "data"),
    h("div", { class: "split narrow" }, list, h("div", { class: "stack" }, query, results)),
  ];
}
