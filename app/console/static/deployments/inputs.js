// The inputs tab: whether live rows still look like the training rows.

import { fill, h } from "../core/dom.js";
import { count, score } from "../core/format.js";
import { badge, card, meter } from "../ui/parts.js";
import { longTable } from "../ui/table.js";
import { watch } from "./watch.js";

const FAULTS = { missing: "Missing", unseen: "Unseen", out_of_range: "Out of range", refused: "Refused" };

function name(input) {
  const faults = Object.entries(FAULTS).filter(([fault]) => input[fault]);
  const brief = faults.map(([fault, title]) => `${count(input[fault])} ${title.toLowerCase()}`).join(", ");
  return [input.name, " ", input.drifted && badge("drifted", "warn"), h("small.narrow", brief)];
}

const COLUMNS = [
  { title: "Input", style: "name", cell: name },
  { title: "", style: "bars", cell: ({ drift, drifted }) => meter(drift, drifted ? "series-2" : "series-1") },
  { title: "Drift", style: "number", cell: (input) => score(input.drift) },
  ...Object.entries(FAULTS).map(([fault, title]) => ({
    title,
    style: "number.wide",
    cell: (input) => (input[fault] ? count(input[fault]) : "–"),
    rank: (input) => input[fault],
  })),
];

export function inputs(live) {
  const about =
    "Drift is the population stability index against the training rows. Over 0.25 is a real shift.";
  const body = h("div");
  let list;
  return watch(live, card({ title: "Inputs", about }, body), (traffic) => {
    const rows = traffic.inputs.toSorted((a, b) => b.drift - a.drift);
    if (list) return list.update({ rows });
    list = longTable(COLUMNS, rows, { noun: "inputs", text: (input) => input.name });
    fill(body, list);
  });
}
