// One episode as a timeline, a page of turns at a time, read from its recording.

import { consolePath, get, getExactly, poll } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { computable } from "../lib/json.js";
import { address, go } from "../lib/route.js";
import { episodeHeading, forker, optionsCard, taskCard, unserved } from "../parts/episode.js";
import { fetchGrade, gradeCard } from "../parts/grade.js";
import { fetchTurns, timeline, withLaterTurns } from "../parts/timeline.js";
import {
  button,
  empty,
  field,
  form,
  linkButton,
  row,
  select,
  showError,
  submitButton,
} from "../parts/widgets.js";

const PAGE = 50;
const KINDS = [
  ["", "All turns"],
  ["changes", "Turns that changed rows"],
  ["errors", "Errors"],
];

const wholeNumber = (text) => (/^\d{1,15}$/.test(text ?? "") ? Number(text) : undefined);

function filterForm(id, { only, tool }) {
  const apply = () => go(address("episodes", id, Object.fromEntries(new FormData(element))));
  const element = form(
    apply,
    { class: "filters" },
    field(
      "Tool name",
      h("input", { id: "tool", name: "tool", type: "search", value: tool, "data-search": true }),
    ),
    field("Show", select(KINDS, only, { id: "only", name: "only", onchange: apply })),
    field("Go to turn", h("input", { id: "turn", name: "turn", type: "number", min: 0 })),
    submitButton("Apply", { id: "apply", class: null }),
  );
  return element;
}

function pager(id, page, filters, place) {
  const isFiltered = filters.only || filters.tool;
  const link = (label, offered, start) =>
    linkButton(label, offered && address("episodes", id, { ...filters, start }), {
      id: `${place}-${label}`,
      class: "button small",
    });
  const range = `#${page.start} to #${(page.next ?? page.turns) - 1} of ${count(page.turns, "turn")}`;
  const matches = page.entries.length === 1 ? "1 match" : `${number(page.entries.length)} matches`;
  const isWhole = page.start === 0 && page.next === null;
  return h(
    "div",
    { class: "row spread" },
    h(
      "span",
      { class: "muted" },
      isFiltered && `${matches} in `,
      isWhole ? count(page.turns, "turn") : range,
    ),
    !isWhole &&
      row(
        link("First", page.start > 0, 0),
        !isFiltered && link("Previous", page.start > 0, Math.max(0, page.start - PAGE)),
        link("Next", page.next !== null, page.next),
        !isFiltered && link("Last", page.next !== null, Math.max(page.next, page.turns - PAGE)),
      ),
  );
}

const isAtFoot = () => innerHeight + scrollY >= document.documentElement.scrollHeight - 80;

export async function episodeView({ id, params, signal, server }) {
  const asWritten = await getExactly(consolePath(id));
  let episode = computable(asWritten);
  const filters = { only: params.only, tool: params.tool };
  const isFiltered = Boolean(filters.only || filters.tool);
  const isFollowing = params.follow === "1";
  const asked = wholeNumber(params.turn);
  const target = asked === undefined ? undefined : Math.max(0, Math.min(asked, episode.turns - 1));
  const start = isFollowing ? -PAGE : (target ?? wholeNumber(params.start) ?? 0);
  const fork = forker(server, episode);
  const isOpen = (turn) => turn.changes.length > 0 || turn.error !== null;
  const turns = timeline({ episode, fork, isOpen, target });
  const [head, gradeSlot, above, below] = [h("div"), h("div"), h("div"), h("div")];

  function showHead() {
    const grade = async () => fill(gradeSlot, gradeCard(await fetchGrade(id), "Grade now"));
    // An episode that another process is running looks stored from here, and can be followed too.
    const follow = isFollowing
      ? linkButton("Stop following", address("episodes", id), { id: "follow", class: "button on" })
      : (episode.live || !episode.grade) &&
        linkButton("Follow", address("episodes", id, { follow: 1 }), { id: "follow" });
    const actions = fork && [
      episode.scenario && !episode.grade && button("Grade", grade),
      button("Fork into Play", () => fork(), { class: "primary" }),
    ];
    fill(head, episodeHeading(episode, "episodes", follow, actions));
    if (episode.grade) fill(gradeSlot, gradeCard(episode.grade));
  }

  async function pageAt(from) {
    const found = await fetchTurns(id, { ...filters, start: from, limit: PAGE });
    const isShort = target !== undefined && found.next !== null && found.next <= target;
    return isShort && from < target ? pageAt(target) : found;
  }

  function showTurns({ grade, live }) {
    // The episode's own grade is at the top of the page already.
    const closing = (entry) => entry.kind !== "turn" && entry.n === page.turns && grade;
    turns.show(page.entries.map((entry) => (closing(entry) ? { ...entry, grade: null } : entry)));
    const none = isFiltered
      ? empty(
          "No turn matches",
          "Try fewer filters.",
          linkButton("Show all", address("episodes", id)),
        )
      : empty(
          "No turns here",
          live ? "Turns appear as they are taken." : "The recording ends before this.",
        );
    fill(above, page.start < page.turns && pager(id, page, filters, "top"));
    const isLong = page.entries.length > 10 && (page.start > 0 || page.next !== null);
    fill(below, page.entries.length ? isLong && pager(id, page, filters, "foot") : none);
  }

  // A turn that is linked to is shown among those of its page.
  const first = target === undefined || isFiltered ? start : start - (start % PAGE);
  let page = await pageAt(first);
  showTurns(episode);
  showHead();

  /** Only a reader at the foot of the page is moved on. Any other keeps the turns on the page. */
  async function showNewTurns(now) {
    const isReading = isFollowing && (!isAtFoot() || !getSelection().isCollapsed);
    page = await (isReading ? withLaterTurns(id, page, filters) : pageAt(first));
    showTurns(now);
    if (isFollowing && !isReading && !signal.aborted)
      below.parentNode.scrollIntoView({ block: "end" });
  }

  async function catchUp() {
    const [before, now] = [episode, await get(consolePath(id))];
    if (signal.aborted) return;
    if (now.size !== before.size && (isFollowing || page.next === null)) await showNewTurns(now);
    episode = now;
    if (!now.grade && now.turns !== before.turns) fill(gradeSlot);
    if (now.live !== before.live || now.outcome !== before.outcome) showHead();
  }

  if (episode.live || isFollowing) poll(1000, signal, catchUp, showError);
  if (isFollowing) setTimeout(() => below.parentNode?.scrollIntoView({ block: "end" }));
  return [
    head,
    !fork && h("p", { class: "muted" }, unserved(episode)),
    taskCard(episode),
    gradeSlot,
    optionsCard(asWritten),
    filterForm(id, filters),
    above,
    turns.element,
    below,
  ];
}
