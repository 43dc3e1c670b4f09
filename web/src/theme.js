// Light or dark: as the system has it, until the button is pressed.

import { byId } from "./dom.js";

export function offerThemes() {
  const toggle = byId("theme", HTMLButtonElement);
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {boolean} isDark */
  const show = (isDark) => {
    document.documentElement.dataset.theme = isDark ? "dark" : "light";
    toggle.setAttribute("aria-pressed", String(isDark));
  };
  show(system.matches);
  system.addEventListener("change", () => show(system.matches));
  toggle.addEventListener("click", () => show(document.documentElement.dataset.theme !== "dark"));
}
