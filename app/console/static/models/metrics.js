// A model's measures, in a few figures and in full.

import { h } from "../core/dom.js";
import { count, percent, plural, score } from "../core/format.js";
import { hint, stat, stats } from "../ui/parts.js";
import { longTable, table } from "../ui/table.js";
import { isRegression, MEASURES, ROWS } from "./words.js";

/** The rows that the model was measured on, the most trustworthy first. */
export const measuredOn = (model) => Object.keys(ROWS).filter((rows) => model.metrics[rows]);

export function headline(model) {
  const [rows] = measuredOn(model);
  const metrics = model.metrics[rows];
  const names = isRegression(model.kind)
    ? [model.score.metric, "mae", "rmse"]
    : ["roc_auc", "accuracy", "precision", "recall"];
  const source = {
    test: model.request.refit
      ? "that were kept out of training until the final refit"
      : "that were kept out of training",
    cv: model.fit.calibration ? "of the calibration, by cross-validation" : "by cross-validation",
    train: "that it was trained on, which flatters it",
  };
  const deciding = {
    logistic: ", at a threshold of 0.5",
    softmax: ". All but accuracy are averages over the classes",
    multilabel:
      ", at thresholds of 0.5. A row is accurate when all its labels are; the rest are averages over the labels",
  }[model.kind];
  const figure = (name) =>
    stat(MEASURES[name].title, MEASURES[name].format(metrics[name]), MEASURES[name].means);
  return [
    stats(names.map(figure)),
    hint(`Measured on ${plural(metrics.rows, "row")} ${source[rows]}`, deciding, "."),
  ];
}

/** `sets` are [title, metrics] pairs, and each is a column. */
export function metricsTable(sets, extra) {
  const names = Object.keys(MEASURES).filter((name) => sets.every(([, metrics]) => name in metrics));
  const column = ([title, metrics]) => ({
    title,
    style: "number",
    cell: (name) => MEASURES[name].format(metrics[name]),
  });
  return table(
    [{ title: "Measure", cell: (name) => MEASURES[name].title }, ...sets.map(column), extra],
    names,
  );
}

export function classTable(reports) {
  const columns = [
    { title: "Class", style: "name", cell: (row) => String(row.label) },
    { title: "Rows", style: "number", cell: (row) => count(row.support) },
    { title: "Precision", style: "number", cell: (row) => percent(row.precision) },
    { title: "Recall", style: "number", cell: (row) => percent(row.recall) },
    { title: "ROC AUC", style: "number.wide", cell: (row) => score(row.roc_auc) },
  ];
  return longTable(columns, reports, { noun: "classes", text: (row) => String(row.label) });
}

/** A row for each true class and a column for each predicted one. `cell(actual, predicted)` makes a <td>. */
export function matrix(classes, cell) {
  const header = (scope, title) => h("th", { scope, title }, h("span", title));
  const head = classes.map((label) => header("col", `Called ${label}`));
  const row = (label, actual) =>
    h(
      "tr",
      header("row", `Really ${label}`),
      classes.map((_, predicted) => cell(actual, predicted)),
    );
  return h(
    ".scroll",
    h(
      "table.matrix",
      { style: { "--classes": classes.length } },
      h("thead", h("tr", h("th"), head)),
      h("tbody", classes.map(row)),
    ),
  );
}

const OUTCOMES = [
  ["rightly passed", "false alarms"],
  ["missed", "caught"],
];

function commonestMistakes(classes, counts) {
  const pairs = counts.flatMap((row, actual) => row.map((rows, called) => ({ actual, called, rows })));
  const mistakes = pairs.filter(({ actual, called, rows }) => rows && actual !== called);
  const columns = [
    {
      title: "Commonest mistakes",
      cell: ({ actual, called }) => `${classes[actual]} called ${classes[called]}`,
    },
    { title: "Rows", style: "number", cell: ({ rows }) => count(rows) },
  ];
  return mistakes.length
    ? table(columns, mistakes.sort((a, b) => b.rows - a.rows).slice(0, 8))
    : hint("No mistakes.");
}

export function confusion({ classes, kind }, counts) {
  if (classes.length > 20) return commonestMistakes(classes, counts);
  return matrix(classes, (actual, predicted) => {
    const rows = counts[actual][predicted];
    const tone = actual === predicted ? "good" : "bad";
    return h(
      rows ? `td.${tone}` : "td",
      count(rows),
      kind === "logistic" && h("small", OUTCOMES[actual][predicted]),
    );
  });
}
