// A deployment's state, in plain words.

import { h } from "../core/dom.js";
import { hundredths, number } from "../core/format.js";
import { modelLink } from "../models/link.js";

export const GOALS = {
  f1: "F1",
  f_beta: "F-beta",
  accuracy: "accuracy",
  balanced_accuracy: "balanced accuracy",
  mcc: "Matthews correlation",
};

export const ON_MISSING = { reject: "Refuse the request", impute: "Fill it in, and warn" };

export const ON_UNSEEN = { average: "Score as the average, and warn", reject: "Refuse the request" };

/** What the rows that a threshold picks out are called. */
export const flaggedAs = (kind) => ({ softmax: "Undecided", multilabel: "Given a label" })[kind] ?? "Flagged";

export const isByLabel = (value) => value !== null && typeof value === "object";

export function thresholdText(threshold) {
  if (!isByLabel(threshold)) return number(threshold);
  const values = Object.values(threshold);
  return [...new Set([Math.min(...values), Math.max(...values)].map(number))].join(" to ");
}

/** The first few cells of a softmax's table of costs that are not the plain 1 for a mistake. */
function unusualCosts(costs) {
  const cells = Object.entries(costs).flatMap(([actual, row]) =>
    Object.entries(row)
      .filter(([called, cost]) => cost !== Number(actual !== called))
      .map(([called, cost]) => `, ${actual} called ${called} at ${number(cost)}`),
  );
  return cells.slice(0, 3).join("") + (cells.length > 3 ? ` and ${cells.length - 3} more` : "");
}

function goalText({ costs, maximize, min_recall, min_precision, max_flag_rate }) {
  if (typeof costs?.false_positive === "number") {
    return `Least cost, with a false alarm at ${number(costs.false_positive)} and a miss at ${number(costs.false_negative)}`;
  }
  if (typeof maximize === "string") return `Best ${GOALS[maximize]}`;
  if (min_recall > 0) return `Catch at least ${hundredths(min_recall)}%`;
  if (min_precision > 0) return `At least ${hundredths(min_precision)}% of flags right`;
  if (max_flag_rate > 0) return `Flag at most ${hundredths(max_flag_rate)}%`;
  return costs ? `Least cost${unusualCosts(costs)}` : "A rule for each label";
}

export function ruleText(rule) {
  if (!rule) return "None";
  const sure = rule.confidence > 0 ? `, with ${hundredths(rule.confidence)}% confidence` : "";
  const source = rule.on ?? (rule.empirical === true ? "real scores" : null);
  return `${goalText(rule)}${sure}${typeof source === "string" ? `, on ${source}` : ""}`;
}

const FIELDS = {
  threshold: ["Threshold", thresholdText],
  rule: ["Rule", ruleText],
  model: ["Model", modelLink],
  shadow: ["Shadow", modelLink],
  on_missing: ["Missing value", (value) => ON_MISSING[value]],
  on_unseen: ["Unseen category", (value) => ON_UNSEEN[value]],
};

/** A revision's `changes` as { title, before, after }, with a line for each label whose threshold moved. */
export function differences(changes) {
  return changes.flatMap(({ field, before, after }) => {
    if (field === "threshold" && before !== null && after !== null && [before, after].some(isByLabel)) {
      const [was, is] = [before, after].map((side) => (label) => (isByLabel(side) ? side[label] : side));
      const moved = Object.keys(isByLabel(after) ? after : before).filter(
        (label) => was(label) !== is(label),
      );
      return moved.map((label) => ({
        title: `${label}: threshold`,
        before: number(was(label)),
        after: number(is(label)),
      }));
    }
    const [title, text] = FIELDS[field];
    return { title, before: text(before), after: text(after) };
  });
}

export function changeList({ changes }) {
  const item = ({ title, before, after }) =>
    h("li", h("span.hint", title), " ", before, " → ", h("strong", after));
  return changes.length ? h("ul.changes", differences(changes).map(item)) : h("p", "Nothing changed.");
}
