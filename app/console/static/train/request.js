// The form that makes a training request.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { hasLogLink, KINDS } from "../models/words.js";
import { checkbox, field, form, input, optionsOf, select, submit } from "../ui/forms.js";
import { tuning } from "./tuning.js";

const YES = /^(1|true|yes)$/i;

const TERMS = [
  ["linear", "Linear: straight lines"],
  ["auto", "Auto: curves, dates, words, pairs"],
];

function likelyKind({ type, distinct }) {
  if (distinct === 2) return "logistic";
  return type === "number" ? "ridge" : "softmax";
}

function outcomes({ type, levels, min, max }) {
  if (levels.length) return levels.map((level) => level.value);
  return type === "boolean" ? ["false", "true"] : [String(min), String(max)];
}

/** `onchange` is told what decides the inputs: the `targets`, the `terms` and any `exposure`. */
export function trainingForm(dataset, onchange, features) {
  const candidates = dataset.columns.filter(({ type }) => !["text", "datetime"].includes(type));
  const target = select([["", "Choose a column"], ...candidates.map(({ name }) => [name, name])]);
  const kind = select(
    Object.entries(KINDS).map(([name, { title, predicts }]) => [name, `${title}: ${predicts}`]),
  );
  const terms = select(TERMS);
  const amounts = candidates.filter(({ type, min }) => type === "number" && min > 0);
  const exposure = select([["", "None"], ...amounts.map(({ name }) => [name, name])]);
  const positive = select([]);
  const name = input({ placeholder: "Optional" });
  const labels = candidates
    .filter(({ distinct }) => distinct === 2)
    .map(({ name }) => input({ value: name }));
  const options = tuning();
  const boxes = {
    target: field("Target", target, "The column with the outcome."),
    labels: h(
      ".field",
      h("span", "Labels"),
      labels.map((box) => checkbox(box.value, box)),
      h("small", "Each label is a column with two values."),
    ),
    positive: field("Outcome to flag", positive, "The model gives the probability of this one."),
    exposure: field(
      "Exposure",
      exposure,
      "A column that multiplies the prediction, such as the years insured.",
    ),
  };
  const exposed = () => (hasLogLink(kind.value) && exposure.value) || undefined;
  const ticked = () => labels.filter((box) => box.checked).map((box) => box.value);

  target.onchange = () => {
    const column = candidates.find(({ name }) => name === target.value);
    if (!column) return;
    const values = outcomes(column);
    kind.value = likelyKind(column);
    fill(positive, optionsOf([["", "Choose one"], ...values.map((value) => [value, value])]));
    positive.value = values.find((value) => YES.test(value)) ?? "";
  };

  function adapt() {
    const many = kind.value === "multilabel";
    boxes.labels.hidden = !many;
    boxes.target.hidden = many;
    boxes.positive.hidden = kind.value !== "logistic" || !target.value;
    boxes.exposure.hidden = !hasLogLink(kind.value);
    target.required = !many;
    positive.required = !boxes.positive.hidden;
    options.settle(kind.value, terms.value);
    onchange({ targets: many ? ticked() : [target.value], terms: terms.value, exposure: exposed() });
  }

  async function onsubmit() {
    const job = await post("v1/jobs", {
      dataset: dataset.id,
      target: kind.value === "multilabel" ? ticked() : target.value,
      positive_class: positive.required ? positive.value : undefined,
      exposure: exposed(),
      name: name.value.trim() || undefined,
      features: features(),
      ...options.settle(kind.value, terms.value),
    });
    go("jobs", job.id);
  }

  adapt();
  const fields = [
    boxes.target,
    field("Kind of model", kind),
    boxes.labels,
    boxes.positive,
    boxes.exposure,
    field("Terms", terms),
    field("Name", name),
  ];
  const element = form({ onsubmit, actions: submit("Train the model") }, fields, options.element);
  return Object.assign(element, { onchange: adapt });
}
