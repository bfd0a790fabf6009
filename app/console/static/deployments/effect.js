// Reads one side of the server's `effect`. Nothing is worked out here: figures are only picked and worded.

import { h } from "../core/dom.js";
import { ofHundred, percent, rough } from "../core/format.js";
import { stat, stats } from "../ui/parts.js";
import { flaggedAs, isByLabel } from "./words.js";

/** What a side says of one threshold: the only one, or that of the label `at` of a multi-label model. */
export function focus({ kind, classes }, { threshold, test, traffic, warnings }, at = 0) {
  if (kind !== "multilabel") return { threshold, test, traffic, warnings, scores: traffic?.histograms[0] };
  return {
    threshold: isByLabel(threshold) ? threshold[classes[at]] : threshold,
    test: test?.labels[at],
    warnings,
    traffic: traffic && { rows: traffic.rows, flag_rate: traffic.rates[at], intervals: {} },
    scores: traffic?.histograms[at],
  };
}

/** `better` is the direction in which a measure improves, if it has one. */
export function measures(kind) {
  const cost = { title: "Cost per row", of: "test", name: "cost", format: rough, better: -1 };
  const share = (title, of, name, better) => ({ title, of, name, better, format: percent });
  const flagged = kind === "softmax" ? flaggedAs(kind) : "Flagged";
  const quality =
    kind === "softmax"
      ? [
          share("Right when it answers", "test", "accuracy", 1),
          share("Undecided in test", "test", "flag_rate"),
        ]
      : [
          share("Real cases caught", "test", "recall", 1),
          share("Flags that are right", "test", "precision", 1),
        ];
  const terms = { recall: "Recall", precision: "Precision", accuracy: "Accuracy" };
  return [...quality, cost, share(`${flagged} in traffic`, "traffic", "flag_rate")].map((measure) => ({
    ...measure,
    term: terms[measure.name],
    value: (side) => side[measure.of]?.[measure.name] ?? null,
    text: (side) => measure.format(side[measure.of]?.[measure.name]),
    interval: (side) => side[measure.of]?.intervals[measure.name]?.map(measure.format).join(" to "),
  }));
}

/** An arrow for a measure that moved, coloured by whether that is welcome. */
export function trend(measure, before, after) {
  const [from, to] = [before, after].map(measure.value);
  if (from === null || to === null || measure.text(before) === measure.text(after)) return null;
  const tone = { 1: "good", [-1]: "bad" }[Math.sign(to - from) * measure.better] ?? "";
  return h(`span.${tone}`, to > from ? "↑" : "↓");
}

export function figures(kind, before, after) {
  const figure = (measure) => {
    const arrow = trend(measure, before, after);
    const value = [measure.text(after), " ", arrow && h("small", arrow, ` from ${measure.text(before)}`)];
    const lacking = measure.of === "test" ? "No test rows" : "No recent traffic";
    const absent = after.warnings.length ? "Not available" : lacking;
    const detail = [measure.term, measure.interval(after)].filter(Boolean).join(", ");
    return stat(measure.title, value, after[measure.of] ? detail : absent);
  };
  return stats(measures(kind).map(figure));
}

export function sentence(kind, { test, traffic, warnings }) {
  if (!test && !traffic && warnings.length) return warnings[0].message;
  if (!test && !traffic) return "There are no test rows and no recent traffic to show the effect on.";
  const rate = h("strong", percent((traffic ?? test).flag_rate));
  const rows = traffic ? "live traffic" : "test rows";
  const [quality, opening, noun, verb, ending] =
    kind === "softmax"
      ? [test?.accuracy, "Right on ", "answers", "leaves", " undecided."]
      : [test?.recall, "Catches ", "real cases", "flags", "."];
  const start =
    typeof quality === "number"
      ? [opening, h("strong", `${ofHundred(quality)} of 100`), ` ${noun}; `]
      : "It ";
  return [start, `${verb} `, rate, ` of ${rows}${ending}`];
}
