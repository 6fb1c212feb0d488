// A live conversation, in which a person can speak for the agent or for the user.

import { get, hostPath } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { draft } from "../lib/drafts.js";
import { composer } from "./composer.js";
import { spoken, userCall } from "./messages.js";
import { prose } from "./values.js";
import { button, disclosure, field, form, row, submitButton, textBox } from "./widgets.js";

const PLAYERS = new Map([
  ["person", "a person"],
  ["script", "its script"],
]);

/**
 * `send(route, body, what)` posts to the episode, and shows what came of it. With `isAgents`, an
 * agent speaks for itself.
 */
export function conversationCard(id, send, isAgents) {
  const log = h("div", { class: "stack tight chat", role: "log", tabindex: 0 });
  const [calls, status] = [h("div", { class: "stack tight" }), h("p", { class: "muted" })];
  const forAgent = draft(id, "agent's message", () => textBox("", { required: true }));
  const forUser = draft(id, "user's message", () => textBox("", { required: true }));
  const userSide = h("div", { class: "stack tight", hidden: true });
  let shownCount = 0;

  /** The box is emptied at once, since the other side may take minutes to answer. */
  async function speak(box, route, body) {
    const typed = box.value;
    box.value = "";
    try {
      const { error, isLost } = await send(route, body, "message");
      if (error) throw new Error(error.message);
      if (isLost) box.value ||= typed;
    } catch (error) {
      box.value ||= typed;
      throw error;
    }
  }

  const agentSide = form(
    () => speak(forAgent, "/calls", { tool: "say", arguments: { message: forAgent.value } }),
    { class: "stack tight", hidden: true },
    field("Say as the agent", forAgent),
    row(submitButton("Say"), h("kbd", {}, "Ctrl+Enter")),
  );

  function userControls({ instructions, stop, tools }) {
    const reply = (text) => speak(forUser, "/user", { text });
    const hangUp = () => reply(`${forUser.value} ${stop[0]}`.trim());
    const onCall = (tool, text) =>
      send("/user", `{"calls":[{"tool":${JSON.stringify(tool)},"arguments":${text}}]}`, "call");
    const ownTools = () => composer(id, tools, { onCall, label: "User's tool" }).element;
    return [
      disclosure(h("summary", {}, "The user's instructions"), () => prose(instructions), {
        open: true,
      }),
      tools.length > 0 && disclosure(h("summary", {}, "The user's tools"), ownTools),
      form(
        () => reply(forUser.value),
        { class: "stack tight" },
        field("Reply as the user", forUser),
        row(submitButton("Reply"), stop.length > 0 && button("End the conversation", hangUp)),
      ),
    ];
  }

  function show(talk) {
    const isAtFoot = log.scrollTop + log.clientHeight >= log.scrollHeight - 40;
    const hadFocus = element.contains(document.activeElement);
    log.append(...talk.messages.slice(shownCount).flatMap(spoken).flat().filter(Boolean));
    shownCount = talk.messages.length;
    fill(calls, talk.awaits_user && talk.calls.map(userCall));
    const isYourReply = talk.awaits_user && talk.played_by === "person";
    if (isYourReply && !userSide.hasChildNodes()) fill(userSide, userControls(talk));
    const hasTurned = userSide.hidden === isYourReply;
    userSide.hidden = !isYourReply;
    agentSide.hidden = isAgents || talk.awaits_user || Boolean(talk.ending);
    const whose = talk.awaits_user ? "It is the user's turn." : "It is the agent's turn.";
    const state = talk.ending ? `The conversation is over: ${talk.ending}.` : whose;
    fill(
      status,
      `${state} The user is played by ${PLAYERS.get(talk.played_by) ?? talk.played_by}.`,
    );
    if (hadFocus && hasTurned) (isYourReply ? forUser : forAgent).focus();
    // The card may not be on the page yet.
    if (isAtFoot) requestAnimationFrame(() => (log.scrollTop = log.scrollHeight));
  }

  const element = h(
    "section",
    { class: "card stack tight conversation", "aria-label": "Conversation" },
    h("h2", {}, "Conversation"),
    log,
    calls,
    status,
    agentSide,
    userSide,
  );
  return { element, update: async () => show(await get(hostPath(id, "/conversation"))) };
}
