// Sends what changes an episode, and says what is known when the server stops answering.
// A failure that looked like "nothing happened" would invite a duplicate.

import { hostPath, postExactly } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

/** `show(outcome)` brings the page up to date after the server has answered. */
export function sender(id, show) {
  const element = h("p", { class: "notice warn sent", role: "alert" });
  // What was sent without an answer, if anything.
  let inDoubt = null;

  const tell = (text) => fill(element, text).scrollIntoView({ block: "nearest" });

  /** `what` names the request in a sentence. Gives the answer, or `{isLost}` if none came. */
  async function send(route, body, what) {
    fill(element);
    inDoubt = null;
    const outcome = await postExactly(hostPath(id, route), body).catch((error) => {
      if (!error.isOutage) throw error;
      inDoubt = what;
      tell(`No answer came, so the ${what} may have been made. Look before you repeat it.`);
    });
    if (!outcome) return { isLost: true };
    await show(outcome).catch((error) => {
      if (!error.isOutage) throw error;
      tell(`The ${what} was made. It will be shown when the server answers again.`);
    });
    return outcome;
  }

  /** The page is up to date again. `hasGrown` says whether the recording had gained anything. */
  function settle(hasGrown) {
    if (!inDoubt) return fill(element);
    const found = hasGrown
      ? "the episode has moved on since. See below whether it was made."
      : "the server has no record of it so far.";
    fill(element, `The ${inDoubt} got no answer, and ${found}`);
    if (hasGrown) inDoubt = null;
  }

  return { element, send, settle };
}
