// The form that makes a training request.

import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { isRegression, KINDS } from "../models/words.js";
import {
  checkbox,
  field,
  form,
  input,
  numberIn,
  numberInput,
  optionsOf,
  select,
  submit,
} from "../ui/forms.js";
import { more } from "../ui/parts.js";

const YES = /^(1|true|yes)$/i;

function likelyKind({ type, distinct }) {
  if (distinct === 2) return "logistic";
  return type === "number" ? "ridge" : "softmax";
}

function outcomes({ type, levels, min, max }) {
  if (levels.length) return levels.map((level) => level.value);
  return type === "boolean" ? ["false", "true"] : [String(min), String(max)];
}

/** The less usual options: their `element`, `adapt(kind)` to show those that apply, and `read()`. */
function tuning() {
  const penalty = select(Object.entries({ l2: "L2", l1: "L1", elasticnet: "Elastic net", none: "None" }));
  const link = select(["logit", "probit", "cloglog", "gompertz"].map((name) => [name, name]));
  const weights = select(Object.entries({ "": "Equal", balanced: "Balanced" }));
  const strength = () => input({ placeholder: "auto, or a number", pattern: "auto|[0-9.eE+\\-]+" });
  const [C, alpha] = [Object.assign(strength(), { value: "1" }), strength()];
  const degree = numberInput({ value: 1, min: 1, step: 1 });
  const testSize = numberInput({ value: 0.2, min: 0, max: 0.99 });
  const folds = numberInput({ value: 5, min: 0, step: 1 });
  const strengthIn = (control) => (["", "auto"].includes(control.value) ? "auto" : numberIn(control));
  const classifies = (kind) => !isRegression(kind);
  const text = (control) => control.value || undefined;
  const options = [
    ["penalty", "Penalty", penalty, text, classifies],
    ["C", "C (lower is stronger)", C, strengthIn, (kind) => classifies(kind) && penalty.value !== "none"],
    ["alpha", "Penalty (alpha)", alpha, strengthIn, (kind) => isRegression(kind) && kind !== "linear"],
    ["class_weight", "Class weights", weights, text, classifies],
    ["link", "Link", link, text, (kind) => ["logistic", "multilabel"].includes(kind)],
    ["degree", "Polynomial degree", degree, numberIn],
    ["test_size", "Share kept for testing", testSize, numberIn],
    ["folds", "Cross-validation folds", folds, numberIn],
  ].map(([name, title, control, read, applies]) => ({
    name,
    control,
    read,
    applies,
    box: field(title, control),
  }));
  const shown = () => options.filter(({ box }) => !box.hidden);
  return {
    element: more(
      "More options",
      h(
        ".fields",
        options.map(({ box }) => box),
      ),
    ),
    read: () => Object.fromEntries(shown().map(({ name, control, read }) => [name, read(control)])),
    adapt(kind) {
      for (const { box, applies } of options) box.hidden = applies ? !applies(kind) : false;
    },
  };
}

export function trainingForm(dataset, ontargets, features) {
  const candidates = dataset.columns.filter(({ type }) => !["text", "datetime"].includes(type));
  const target = select([["", "Choose a column"], ...candidates.map(({ name }) => [name, name])]);
  const kind = select(
    Object.entries(KINDS).map(([name, { title, predicts }]) => [name, `${title}: ${predicts}`]),
  );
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
  };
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
    target.required = !many;
    positive.required = !boxes.positive.hidden;
    options.adapt(kind.value);
    ontargets(many ? ticked() : [target.value]);
  }

  async function onsubmit() {
    const job = await post("v1/jobs", {
      dataset: dataset.id,
      kind: kind.value,
      target: kind.value === "multilabel" ? ticked() : target.value,
      positive_class: positive.required ? positive.value : undefined,
      name: name.value.trim() || undefined,
      features: features(),
      ...options.read(),
    });
    go("jobs", job.id);
  }

  adapt();
  const fields = [
    boxes.target,
    field("Kind of model", kind),
    boxes.labels,
    boxes.positive,
    field("Name", name),
  ];
  const element = form({ onsubmit, actions: submit("Train the model") }, fields, options.element);
  return Object.assign(element, { onchange: adapt });
}
