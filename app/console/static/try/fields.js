// A field for each of a model's inputs, filled in with a typical value.

import { h } from "../core/dom.js";
import { number } from "../core/format.js";
import { field, input, numberIn, numberInput, select } from "../ui/forms.js";

const LEVELS = 200;

/** The training mean, made whole where the input looks like a count or a year. */
function typical({ mean, low, high }) {
  if (typeof mean !== "number") return "";
  const isWhole = Number.isInteger(low) && Number.isInteger(high);
  return isWhole || Math.abs(mean) >= 1000 ? Math.round(mean) : Number(mean.toPrecision(4));
}

/** A control, and what reads it. A blank is null, which the server treats as missing. */
function control({ type, levels, ...training }) {
  if (type === "number") {
    const box = numberInput({ value: typical(training) });
    return [box, () => numberIn(box) ?? null];
  }
  const values = type === "boolean" ? [false, true] : levels;
  if (!values || values.length > LEVELS) {
    const box = input({ value: values?.[0] });
    return [box, () => box.value || null];
  }
  const box = select(values.map((value, at) => [at, value ?? "(missing)"]));
  return [box, () => values[box.value]];
}

export function rowFields(inputs) {
  const controls = inputs.map(control);
  const range = ({ type, low, high }) =>
    type === "number" && typeof low === "number" && `${number(low)} to ${number(high)}`;
  return {
    element: h(
      inputs.length > 32 ? ".fields.row.many" : ".fields.row",
      inputs.map((each, at) => field(each.name, controls[at][0], range(each))),
    ),
    read: () => Object.fromEntries(inputs.map(({ name }, at) => [name, controls[at][1]()])),
  };
}
