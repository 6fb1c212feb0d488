// Light or dark: the system's choice, until the button says otherwise.

import { stored } from "./stored.js";

const THEMES = ["auto", "light", "dark"];

export function setUpTheme(button) {
  const chosen = stored("theme", "localStorage");
  const theme = () => chosen.value ?? "auto";
  const apply = () => {
    document.documentElement.dataset.theme = theme();
    button.textContent = `Theme: ${theme()}`;
  };
  button.addEventListener("click", () => {
    chosen.value = THEMES[(THEMES.indexOf(theme()) + 1) % THEMES.length];
    apply();
  });
  apply();
}
