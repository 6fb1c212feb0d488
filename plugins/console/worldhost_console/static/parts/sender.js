// Sends what changes an episode, and says what is known when the server stops answering.
// A failure that looked like "nothing happened" would invite a duplicate.

import { hostPath, postExactly } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

/**
 * `show(outcome)` brings the page up to date after the server has answered, and `sizeShown()` is
 * the size of the recording that the page shows.
 */
export function sender(id, show, sizeShown) {
  const element = h("p", { class: "notice warn sent", role: "alert" });
  // What was sent without an answer, if anything, and the recording's size before it.
  let inDoubt = null;

  const tell = (text) => fill(element, text).scrollIntoView({ block: "nearest" });

  /** `what` names the request in a sentence. Gives the answer, or `{isLost}` if none came. */
  async function send(route, body, what) {
    fill(element);
    inDoubt = null;
    const size = sizeShown();
    const outcome = await postExactly(hostPath(id, route), body).catch((error) => {
      if (!error.isOutage) throw error;
      inDoubt = { what, size };
      tell(`No answer came, so the ${what} may have gone through. Look before you repeat it.`);
    });
    if (!outcome) return { isLost: true };
    await show(outcome).catch((error) => {
      if (!error.isOutage) throw error;
      tell(
        `The ${what} was ${what === "message" ? "sent" : "made"}. It will be shown when the server answers again.`,
      );
    });
    return outcome;
  }

  /** Call it each time that the page has been brought up to date. */
  function settle() {
    if (!inDoubt) return fill(element);
    const found =
      sizeShown() === inDoubt.size
        ? "the server has no record of it so far."
        : "the episode has moved on since. See below whether it went through.";
    const text = `The ${inDoubt.what} got no answer, and ${found}`;
    if (element.textContent !== text) fill(element, text);
  }

  return { element, send, settle };
}
