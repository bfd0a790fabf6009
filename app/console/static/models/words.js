// What models and their measures are called.

import { number, percent, score } from "../core/format.js";

export const KINDS = {
  logistic: { title: "Logistic", predicts: "one of two outcomes" },
  softmax: { title: "Softmax", predicts: "one of several classes" },
  multilabel: { title: "Multi-label", predicts: "any of several labels" },
  ridge: { title: "Ridge", predicts: "a number, with steadied weights" },
  lasso: { title: "Lasso", predicts: "a number, from few inputs" },
  elasticnet: { title: "Elastic net", predicts: "a number, between the two" },
  linear: { title: "Linear", predicts: "a number, with no penalty" },
  poisson: { title: "Poisson", predicts: "a count" },
  gamma: { title: "Gamma", predicts: "a positive amount" },
  tweedie: { title: "Tweedie", predicts: "an amount that is often 0" },
};

export const ROWS = { test: "Test rows", cv: "Cross-validation", train: "Training rows" };

export const MEASURES = {
  roc_auc: { title: "ROC AUC", format: score, means: "1 is perfect, 0.5 is guessing" },
  average_precision: { title: "Average precision", format: score },
  accuracy: { title: "Accuracy", format: percent, means: "of rows are called right" },
  precision: { title: "Precision", format: percent, means: "of its calls are right" },
  recall: { title: "Recall", format: percent, means: "of real cases are caught" },
  f1: { title: "F1", format: score },
  log_loss: { title: "Log loss", format: score, lowerIsBetter: true },
  brier: { title: "Brier score", format: score, lowerIsBetter: true },
  d2: { title: "Deviance explained", format: score, means: "1 is perfect, 0 is the average" },
  deviance: { title: "Deviance", format: number, lowerIsBetter: true },
  r2: { title: "R²", format: score, means: "1 is perfect, 0 is the average" },
  mae: { title: "Mean absolute error", format: number, lowerIsBetter: true, means: "in the target's units" },
  rmse: {
    title: "Root mean squared error",
    format: number,
    lowerIsBetter: true,
    means: "large misses count more",
  },
};

export const isRegression = (kind) => !["logistic", "softmax", "multilabel"].includes(kind);

export const hasLogLink = (kind) => ["poisson", "gamma", "tweedie"].includes(kind);

/** A model or a request names one dataset, several, or none if the model was imported. */
export const datasetsOf = ({ dataset }) => [dataset ?? []].flat();

export function targetOf({ target }) {
  return Array.isArray(target) && target.length > 2 ? `${target.length} labels` : [target].flat().join(", ");
}

export const purpose = (model) =>
  `${KINDS[model.kind].title} model${model.target ? ` of ${targetOf(model)}` : ""}`;

/** An id's end tells it from others, as its start is a time. */
export const modelName = (model) => model.name ?? `${targetOf(model) || "Model"} …${model.id.slice(-5)}`;
