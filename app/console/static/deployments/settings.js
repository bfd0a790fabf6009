// The model, its shadow, and what happens to odd values.

import { all } from "../core/api.js";
import { h } from "../core/dom.js";
import { may } from "../core/session.js";
import { isRegression, KINDS, modelName } from "../models/words.js";
import { field, form, numberIn, numberInput, select, submit } from "../ui/forms.js";
import { card, note } from "../ui/parts.js";
import { lacking } from "../ui/states.js";
import { review } from "./review.js";
import { ON_MISSING, ON_UNSEEN } from "./words.js";

export async function settings(live) {
  const models = await all("v1/models");
  const options = models.map((model) => [model.id, `${modelName(model)} (${KINDS[model.kind].title})`]);
  const model = select(options, { value: live.model });
  const shadow = select([["", "None"], ...options], { value: live.shadow ?? "" });
  const missing = select(Object.entries(ON_MISSING), { value: live.on_missing });
  const unseen = select(Object.entries(ON_UNSEEN), { value: live.on_unseen });
  const threshold = numberInput({ min: 0, max: 1, required: !live.rule });
  const help = live.rule
    ? "Leave it blank to work the rule out again."
    : "A threshold belongs to one model's scores.";
  const thresholdField = field("Threshold for the new model", threshold, help);

  model.onchange = () => {
    const { id, kind } = models.find(({ id }) => id === model.value);
    threshold.disabled = id === live.model || isRegression(kind);
    thresholdField.hidden = threshold.disabled;
  };
  model.onchange();

  function section(title, about, read, ...fields) {
    const onsubmit = () => review(live, { json: read() });
    const body = form({ onsubmit, actions: submit("Review change…", "") }, fields);
    return card({ title, about }, h("fieldset", { disabled: !may("operate") }, body));
  }

  return [
    !may("operate") && note("info", lacking("operate")),
    h(
      ".columns",
      section(
        "Model",
        "The one that answers. Callers keep using the same name.",
        () => ({ model: model.value, threshold: threshold.disabled ? undefined : numberIn(threshold) }),
        field("Serving model", model),
        thresholdField,
      ),
      section(
        "Shadow",
        "Scores the same traffic without answering, so you can judge it first.",
        () => ({ shadow: shadow.value || null }),
        field("Shadow model", shadow),
      ),
      section(
        "Odd values",
        "What to do with a value of a kind that training never saw.",
        () => ({ on_missing: missing.value, on_unseen: unseen.value }),
        field("A missing value", missing),
        field("An unseen category", unseen),
      ),
    ),
  ];
}
