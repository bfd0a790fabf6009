// Every model, and the choice of two to compare.

import { all } from "../core/api.js";
import { h } from "../core/dom.js";
import { go } from "../core/navigation.js";
import { may } from "../core/session.js";
import { button } from "../ui/forms.js";
import { badge, card, heading, link, when } from "../ui/parts.js";
import { empty } from "../ui/states.js";
import { longTable } from "../ui/table.js";
import { MEASURES, modelName, purpose, ROWS } from "./words.js";

function quality({ score }) {
  if (!score) return "–";
  const { title, format } = MEASURES[score.metric];
  return [format(score.value), h("small", title, score.on !== "test" && `, ${ROWS[score.on].toLowerCase()}`)];
}

export async function render() {
  const models = await all("v1/models");
  if (!models.length) {
    const start = may("train") && link(["train"], "Train a model", "button.primary");
    return [
      heading({ title: "Models" }),
      card({}, empty("No models yet", "A model starts as a table.", start)),
    ];
  }
  const ticked = new Set();
  const tick = (model) =>
    h("input", {
      type: "checkbox",
      checked: ticked.has(model.id),
      onchange: () => ticked.delete(model.id) || ticked.add(model.id),
      "aria-label": `Compare ${modelName(model)}`,
    });
  const name = (model) => [
    link(["models", model.id], modelName(model)),
    !model.converged && [" ", badge("did not converge", "warn")],
    h("small", purpose(model), !model.dataset && ", imported"),
  ];
  const columns = [
    { title: "Pick", style: "tight", cell: tick },
    { title: "Model", style: "name", cell: name },
    { title: "Score", style: "number.prose", cell: quality, rank: (model) => model.score?.value },
    {
      title: "Made",
      style: "number.wide",
      cell: (model) => [when(model.created_at), h("small", model.created_by)],
    },
  ];
  const text = (model) => `${model.id} ${modelName(model)} ${purpose(model)}`;
  const compare = button("Compare two", () => go("compare", ...[...ticked].slice(-2)));
  return [
    heading({
      title: "Models",
      about: "A model never changes. To improve one, train another.",
      actions: compare,
    }),
    card({}, longTable(columns, models, { noun: "models", text })),
  ];
}
