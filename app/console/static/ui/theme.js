// Light or dark: as the system has it, until the user chooses.

import { h } from "../core/dom.js";

const system = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = () => (system.matches ? "dark" : "light");

function apply() {
  document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
  dispatchEvent(new Event("themechange"));
}

function flip() {
  const next = (localStorage.getItem("theme") ?? systemTheme()) === "dark" ? "light" : "dark";
  if (next === systemTheme()) localStorage.removeItem("theme");
  else localStorage.setItem("theme", next);
  apply();
}

export function themeSwitch() {
  const title = "Switch between light and dark";
  return h("button.quiet.theme", { type: "button", onclick: flip, title, "aria-label": title });
}

system.addEventListener("change", apply);
apply();
