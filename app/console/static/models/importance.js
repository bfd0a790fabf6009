// How much each input matters to a model.

import { number } from "../core/format.js";
import { card, hint, meter } from "../ui/parts.js";
import { longTable } from "../ui/table.js";

/** The table is this short at first, so that the coefficients under it stay in sight. */
const FIRST_ROWS = 10;

/** An imported model has no importance, nor has one from an earlier release. */
export function importance({ importance: rows, pairs }) {
  if (!rows?.length) return null;
  const largest = rows[0].importance || 1;
  const columns = [
    { title: "Input", style: "name", cell: (row) => row.input },
    { title: "", style: "bars", cell: (row) => meter(row.importance / largest) },
    { title: "Importance", style: "number", cell: (row) => number(row.importance) },
  ];
  return card(
    { title: "Inputs", about: "How far each one moves the score, on average over the training rows." },
    longTable(columns, rows, { noun: "inputs", text: (row) => row.input, first: FIRST_ROWS }),
    pairs?.length > 0 && hint(`These act in pairs: ${pairs.map((pair) => pair.join(" × ")).join(", ")}.`),
  );
}
