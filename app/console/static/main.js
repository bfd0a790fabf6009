// Draws the page that the address names, or asks for a key.

import { get } from "./core/api.js";
import { fill } from "./core/dom.js";
import { address, beginVisit, visitSignal } from "./core/navigation.js";
import { may, session } from "./core/session.js";
import { drawBar } from "./ui/bar.js";
import { link, retime } from "./ui/parts.js";
import { signIn } from "./ui/signin.js";
import { empty, later, notPermitted } from "./ui/states.js";

// By the address's first part: the right that the page needs, its module, and that of one of its items.
const PAGES = new Map([
  ["deployments", ["read", "./deployments/list.js", "./deployments/page.js"]],
  ["models", ["read", "./models/list.js", "./models/page.js"]],
  ["compare", ["evaluate", "./models/compare.js"]],
  ["train", ["train", "./train/upload.js", "./train/page.js"]],
  ["jobs", ["read", "./train/job.js"]],
  ["try", ["predict", "./try/page.js"]],
]);

const main = document.querySelector("main");

async function page() {
  const visit = visitSignal();
  session.me ??= await get("v1/me");
  const [section = may("read") ? "deployments" : "try", ...rest] = address();
  drawBar(section);
  if (!PAGES.has(section)) return empty("There is no such page", "", link([], "Go to the start"));
  const [right, whole, item = whole] = PAGES.get(section);
  if (!may(right)) return notPermitted(right);
  const { render } = await import(rest.length ? item : whole);
  visit.throwIfAborted(); // Or a page that has been left would poll for as long as the next one is open.
  return render(...rest);
}

function draw() {
  const tabs = document.activeElement?.closest(".tabs");
  const siblings = [...(tabs?.parentElement.children ?? [])];
  beginVisit();
  if (!session.me) drawBar();
  if (!session.key) return fill(main, signIn());
  const box = later(page, () => {
    document.title = [main.querySelector("h1")?.textContent, "linserve"].filter(Boolean).join(" · ");
    ((tabs && main.querySelector(".tabs [aria-current]")) || main).focus({ preventScroll: true });
  });
  // From one tab to another, the top of the page stays while the rest loads.
  box.prepend(...siblings.slice(0, siblings.indexOf(tabs) + 1));
  fill(main, box);
}

addEventListener("hashchange", draw);
setInterval(retime, 20_000);
draw();
