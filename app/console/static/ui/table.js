// Tables. A column is { title, cell(row), style, rank(row) }; the style "number" aligns, "wide" hides on phones.

import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { button, input } from "./forms.js";
import { hint } from "./parts.js";

const PAGE = 50;

export function table(columns, rows, title = (column) => column.title) {
  const shown = columns.filter(Boolean);
  const cells = (row) => shown.map(({ cell, style = "" }) => h(`td.${style}`, cell(row)));
  const head = h(
    "tr",
    shown.map((column) => h(`th.${column.style ?? ""}`, { scope: "col" }, title(column))),
  );
  return h(
    ".scroll",
    h(
      "table",
      h("thead", head),
      h(
        "tbody",
        rows.map((row) => h("tr", cells(row))),
      ),
    ),
  );
}

/** Any number of rows, drawn a page at a time. Filters on `text(row)`, and sorts by a column with a `rank`. */
export function longTable(columns, initial, { text, noun, first = PAGE }) {
  const state = { rows: initial, limit: first, order: null };
  const body = h("div");
  const filter = input({ type: "search", placeholder: `Filter ${noun}`, ariaLabel: `Filter ${noun}` });
  filter.oninput = () => update({ limit: first });

  function title(column) {
    if (!column.rank) return column.title;
    const sort = () => update({ order: state.order === column ? null : column });
    return Object.assign(button(column.title, sort, "sort"), { ariaPressed: state.order === column });
  }

  function update(changes) {
    const { rows, limit, order } = Object.assign(state, changes);
    const wanted = filter.value.trim().toLowerCase();
    const found = rows.filter((row) => text(row).toLowerCase().includes(wanted));
    if (order) found.sort((a, b) => (order.rank(b) ?? -Infinity) - (order.rank(a) ?? -Infinity));
    const rest = [
      hint(`Showing ${count(limit)} of ${count(found.length)} ${noun}`),
      button("Show more", () => update({ limit: limit + 4 * PAGE })),
    ];
    const focused = [...body.querySelectorAll("a, button, input")].indexOf(document.activeElement);
    fill(
      body,
      table(columns, found.slice(0, limit), title),
      found.length > limit && h(".table-foot", rest),
      !found.length && h(".table-foot", hint(`No ${noun} match.`)),
    );
    body.querySelectorAll("a, button, input")[focused]?.focus({ preventScroll: true });
  }

  update();
  return Object.assign(h(".stack", initial.length > 10 && filter, body), { update });
}
