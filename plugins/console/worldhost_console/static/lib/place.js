// Where the reader was on each page of the history, so that Back returns there.

const places = new Map();
let shownEntry = null;

history.scrollRestoration = "manual";

/** Note the place on the page that is being left. */
export function leavePlace() {
  if (shownEntry) places.set(shownEntry, { top: scrollY, focused: document.activeElement.id });
  shownEntry = null;
}

/** Go to the place that this page was left at. False means that it has not been seen before. */
export function returnToPlace() {
  shownEntry = history.state?.entry ?? `${Date.now()}-${Math.random()}`;
  history.replaceState({ entry: shownEntry }, "");
  const place = places.get(shownEntry);
  if (!place) return false;
  scrollTo(0, place.top);
  const target = document.getElementById(place.focused) ?? document.querySelector("main");
  target.focus({ preventScroll: true });
  return true;
}
