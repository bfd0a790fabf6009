// What stands in for content: loading, nothing yet, a failure, or a key that may not.

import { explain } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { visitSignal } from "../core/navigation.js";
import { session } from "../core/session.js";
import { note } from "./parts.js";

const NEEDS = {
  read: ["look at deployments and models", "operate, train or admin"],
  evaluate: ["evaluate models", "operate, train or admin"],
  train: ["upload files or train models", "train or admin"],
  operate: ["change deployments", "operate or admin"],
};

export const empty = (title, text, ...actions) =>
  h(".empty", h("h2", title), text && h("p", text), h(".actions", actions));

export function lacking(right) {
  const [deed, roles] = NEEDS[right];
  return `Your key has the role ${session.me.role}, which cannot ${deed}. That takes the role ${roles}.`;
}

export const notPermitted = (right) => h(".card", empty("Not with this key", lacking(right)));

const skeleton = () => h(".skeleton", { role: "status", "aria-label": "Loading" }, h("i"), h("i"), h("i"));

function failure(error, retry) {
  if (error.status === 404) return empty("Not found", error.message);
  if (error.status === 403) return empty("Not with this key", error.message);
  if (error.status === 422) return empty("Nothing to show", error.message);
  const again = h("button", { type: "button", onclick: retry }, "Try again");
  return h("div", { role: "alert" }, empty("This did not load", explain(error), again));
}

/** A placeholder now, and what `build` gives once it has it. `load(other)` replaces that; the last call wins. */
export function later(build, onsettled) {
  const box = h(".stack");
  const signal = visitSignal();
  let loads = 0;
  box.load = async (next) => {
    const mine = ++loads;
    fill(box, skeleton());
    const content = await (async () => next())().catch((error) => failure(error, () => box.load(next)));
    if (signal.aborted || mine !== loads) return;
    fill(box, content);
    onsettled?.();
  };
  if (build) box.load(build);
  return box;
}

/** After so many seconds, or as soon as the tab is hidden or shown: whoever comes back to it wants it fresh. */
function due(seconds) {
  const signal = AbortSignal.timeout(seconds * 1000);
  return new Promise((resolve) => {
    signal.addEventListener("abort", resolve);
    document.addEventListener("visibilitychange", resolve, { signal });
  });
}

/** Runs `refresh` now and then while the page is in view. Gives a notice that shows while it is failing. */
export function polling(seconds, refresh) {
  const box = h(".stack");
  const signal = visitSignal();
  (async () => {
    for (await due(seconds); !signal.aborted; await due(seconds)) {
      if (document.hidden) continue;
      await refresh().then(
        () => fill(box),
        (error) => fill(box, note("bad", `This page may be out of date. ${explain(error)}`)),
      );
    }
  })();
  return box;
}
