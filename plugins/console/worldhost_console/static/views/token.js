// Asks for the server's token.

import { token } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { refresh } from "../lib/route.js";
import { field, form, notice, row, submitButton } from "../parts/widgets.js";

export function tokenView() {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "current-password",
    "data-focus": true,
  });
  const wasRefused = token.value !== null;
  token.value = null;

  function save() {
    const typed = input.value.trim();
    if (!/^[!-~]+$/.test(typed))
      throw new Error("A token is ASCII, with no spaces. Copy it again.");
    token.value = typed;
    refresh();
  }

  return form(
    save,
    { class: "card stack gate" },
    h("h1", {}, "This server needs its token"),
    wasRefused && notice("The server refused that token.", "bad"),
    field("Token", input, {
      hint: "The value of --token or server.token. Only this tab keeps it.",
    }),
    row(submitButton("Continue")),
  );
}
