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

/** The server writes a date in UTC, and leaves out a time of midnight. */
const toMinute = (date) => `${date}T00:00`.slice(0, 16);

/** A control, and what reads it. A blank is null, which the server treats as missing. */
function control({ type, levels, ...training }) {
  if (type === "number") {
    const box = numberInput({ value: typical(training) });
    return [box, () => numberIn(box) ?? null];
  }
  if (type === "datetime") {
    const box = input({ type: "datetime-local", value: toMinute(training.latest) });
    return [box, () => box.value || null];
  }
  if (type === "text") {
    const box = h("textarea", { rows: 3 });
    return [box, () => box.value || null];
  }
  const values = type === "boolean" ? [false, true] : levels;
  if (!values || values.length > LEVELS) {
    const box = input({ value: values?.[0] });
    return [box, () => box.value || null];
  }
  const box = select(values.map((value, at) => [at, value ?? "(missing)"]));
  return [box, () => values[box.value]];
}

function range({ type, low, high, earliest, latest }) {
  if (type === "datetime") return `In UTC, ${earliest.slice(0, 10)} to ${latest.slice(0, 10)}`;
  return type === "number" && typeof low === "number" && `${number(low)} to ${number(high)}`;
}

export function rowFields(inputs) {
  const controls = inputs.map(control);
  return {
    element: h(
      inputs.length > 32 ? ".fields.row.many" : ".fields.row",
      inputs.map((each, at) => field(each.name, controls[at][0], range(each))),
    ),
    read: () => Object.fromEntries(inputs.map(({ name }, at) => [name, controls[at][1]()])),
  };
}
