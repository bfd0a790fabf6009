// Small pieces that every page is made of.

import { explain } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, moment } from "../core/format.js";
import { href } from "../core/navigation.js";

export const link = (parts, text, style = "") => h(`a.${style}`, { href: href(...parts) }, text);

export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);

export const hint = (...text) => h("p.hint", text);

export const when = (time) => h("time", { dateTime: time, title: moment(time) }, ago(time));

/** A page may stay open all night, and "just now" must not. */
export function retime() {
  for (const element of document.querySelectorAll("time")) element.textContent = ago(element.dateTime);
}

export const dotted = (...parts) => parts.filter(Boolean).map((part, at) => [at > 0 && " · ", part]);

export function heading({ title, parent, about, actions }) {
  return h(
    "header.heading",
    h(
      "div",
      parent && link([parent.toLowerCase()], parent, "parent"),
      h("h1", title),
      about && h("p", about),
    ),
    actions && h(".actions", actions),
  );
}

export function card({ title, about, actions, style = "" }, ...body) {
  const head = h("header", h("div", h("h2", title), about && hint(about)), actions && h(".actions", actions));
  return h(`section.card.${style}`, { "aria-label": title }, title && head, body);
}

/** `titles` are by the last part of each tab's address. */
export function tabs(base, titles, current) {
  const tab = ([name, title]) =>
    h("a", { href: href(...base, name), "aria-current": name === current ? "page" : null }, title);
  return h("nav.tabs", { "aria-label": "Sections" }, Object.entries(titles).map(tab));
}

export const stat = (title, value, ...notes) =>
  h(
    ".stat",
    h("dt", title),
    h("dd.value", value),
    notes.map((note) => note && h("dd.hint", note)),
  );

export const stats = (...items) => h("dl.stats", items);

/** [name, value] pairs. One without a value is left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => (value ?? false) !== false);
  return h(
    "dl.facts",
    known.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}

export const note = (tone, ...body) => h(`.note.${tone}`, { role: tone === "bad" ? "alert" : null }, body);

/** The API's messages put its fields between backticks. */
const message = (text) => text.split(/`([^`]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

export const refusal = (error) => note("bad", message(explain(error)));

/** The first warning of each kind. Its repeats are folded away. */
export function notices(list) {
  const kinds = [...Map.groupBy(list, (notice) => notice.code).values()];
  const repeats = (rest) =>
    more(
      `${rest.length} more like it`,
      rest.map((notice) => h("p", message(notice.message))),
    );
  return kinds.map(([first, ...rest]) =>
    note("warn", message(first.message), rest.length > 0 && repeats(rest)),
  );
}

export const more = (summary, ...body) => h("details", h("summary", summary), h(".stack", body));

/** A bar to the left or right of a middle line. `value` and `range` are shares of the half width. */
export function signedBar(value, range) {
  const span = (low, high) => ({ style: { left: `${50 + 50 * low}%`, width: `${50 * (high - low)}%` } });
  return h(
    ".signed-bar",
    { "aria-hidden": true },
    h(value > 0 ? ".up" : ".down", span(Math.min(value, 0), Math.max(value, 0))),
    range && h(".range", span(...range)),
  );
}

/** A bar that is filled to `share`. */
export const meter = (share, shade = "series-1") =>
  h(".meter", { style: { "--share": `${100 * share}%`, "--fill": `var(--${shade})` } });

export function toast(text) {
  const element = h(".toast", text);
  document.querySelector(".toasts").replaceChildren(element);
  setTimeout(() => element.remove(), 6000);
}
