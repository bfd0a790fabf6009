// How good a model is: its measures and curves.

import { get, modelPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { select } from "../ui/forms.js";
import { card, link } from "../ui/parts.js";
import { empty, later } from "../ui/states.js";
import * as charts from "./charts.js";
import { classTable, confusion, headline, measuredOn, metricsTable } from "./metrics.js";
import { isRegression, ROWS } from "./words.js";

const panel = (title, figure) => h(".stack", h("h3", title), figure);

async function classifierCharts(model, query) {
  const [curve, bins] = await Promise.all(
    ["curve", "calibration"].map((name) => get(modelPath(model.id, name), query)),
  );
  return [
    panel("ROC", charts.roc(curve)),
    panel("Precision and recall", charts.precisionRecall(curve)),
    panel("Calibration", charts.calibration(bins)),
  ];
}

async function regressionCharts(model, { on }) {
  const found = await get(modelPath(model.id, "residuals"), { on });
  return [
    panel("Actual against predicted", charts.agreement(found)),
    panel("Residuals", charts.residuals(found)),
  ];
}

function curves(model) {
  const rows = select(
    measuredOn(model).map((name) => [name, ROWS[name]]),
    { ariaLabel: "Rows" },
  );
  const several = ["softmax", "multilabel"].includes(model.kind);
  const label =
    several &&
    select(
      model.classes.map((name) => [name, name]),
      { ariaLabel: "Class" },
    );
  const draw = isRegression(model.kind) ? regressionCharts : classifierCharts;
  const build = () => async () => h(".columns", await draw(model, { on: rows.value, label: label.value }));
  const body = later(build());
  const title = isRegression(model.kind) ? "Errors" : "At every threshold";
  const element = card(
    { title, about: several && "One class against the rest.", actions: [label, rows] },
    body,
  );
  return Object.assign(element, { onchange: () => body.load(build()) });
}

function boundary(model) {
  if (model.inputs.length !== 2 || model.inputs.some(({ type }) => type !== "number")) return null;
  const words = isRegression(model.kind)
    ? { title: "Predictions", about: "Lines of equal prediction, over some of the training rows." }
    : { title: "Decision boundary", about: "Shaded where a class has a probability of at least 0.5." };
  return card(
    words,
    later(async () => charts.boundary(model, await get(modelPath(model.id, "boundary")))),
  );
}

export function quality(model) {
  const sets = measuredOn(model);
  if (!sets.length) {
    const compare = link(["compare", model.id], "Measure it on a table", "button");
    return card({}, empty("Not measured yet", "This model was imported, so it brought no rows.", compare));
  }
  const best = model.metrics[sets[0]];
  const mistakes = !isRegression(model.kind) && [
    model.kind !== "multilabel" && confusion(model, best.confusion),
    classTable(best.per_class),
  ];
  return [
    card({}, headline(model)),
    curves(model),
    boundary(model),
    h(
      ".columns",
      card({ title: "All measures" }, metricsTable(sets.map((rows) => [ROWS[rows], model.metrics[rows]]))),
      mistakes && card({ title: `By class, on ${ROWS[sets[0]].toLowerCase()}` }, mistakes),
    ),
  ];
}
