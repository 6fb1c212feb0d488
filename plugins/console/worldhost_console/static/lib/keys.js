// Keyboard shortcuts. Everything can also be reached with Tab.

function step(by) {
  const stops = [...document.querySelectorAll("main [data-stop]")];
  const item = document.activeElement.closest("details, tr, li");
  const at = stops.findIndex((stop) => item?.contains(stop));
  stops[at < 0 ? 0 : at + by]?.focus();
}

const SHORTCUTS = new Map([
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["/", () => document.querySelector("main [data-search]")?.focus()],
]);

export function listenForKeys() {
  addEventListener("keydown", (event) => {
    const modified = event.ctrlKey || event.metaKey;
    const startsLine = event.target.tagName === "TEXTAREA" && !modified;
    if (event.key === "Enter" && event.repeat && !startsLine) {
      // A key that is held down sends a form once.
      event.preventDefault();
    } else if (event.key === "Enter" && modified && event.target.form) {
      event.preventDefault();
      event.target.form.requestSubmit();
    } else if (!modified && !event.altKey && !event.target.matches("input, textarea, select")) {
      if (SHORTCUTS.has(event.key)) event.preventDefault();
      SHORTCUTS.get(event.key)?.();
    }
  });
}
