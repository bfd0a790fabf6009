// A multi-label deployment's labels: the choice of one to work on, and a summary of them all.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { select } from "../ui/forms.js";
import { table } from "../ui/table.js";
import { focus, measures } from "./effect.js";

export function labelPicker({ classes }, onpick) {
  const options = classes.map((label, at) => [at, `for ${label}`]);
  return select(options, { ariaLabel: "Label", onchange: ({ target }) => onpick(Number(target.value)) });
}

export function labelTable({ live, answer, label: chosen }) {
  const rows = live.classes.map((label, at) => ({ label, at, ...focus(live, answer.effect.after, at) }));
  const [recall, precision, , flagged] = measures(live.kind);
  const column = ({ title, text }, style) => ({ title, style, cell: text });
  const columns = [
    { title: "Label", cell: ({ label, at }) => h(at === chosen ? "strong" : "span", String(label)) },
    { title: "Threshold", style: "number", cell: (row) => number(row.threshold) },
    column(recall, "number"),
    column(precision, "number"),
    column(flagged, "number.wide"),
  ];
  return table(columns, rows);
}
