// What a model learnt: its terms, the strongest first.

import { fill, h } from "../core/dom.js";
import { number, plural, quoted, ratio } from "../core/format.js";
import { legend } from "../ui/chart.js";
import { select } from "../ui/forms.js";
import { card, hint, signedBar } from "../ui/parts.js";
import { longTable } from "../ui/table.js";
import { hasLogLink } from "./words.js";

const isIntercept = (row) => row.term === "(intercept)";

const strength = (row) => (isIntercept(row) ? -1 : Math.abs(row.standardized));

/** The interval, on the scale that the bars are drawn to. */
const barRange = (row) =>
  row.estimate ? row.ci?.map((end) => (end * row.standardized) / row.estimate) : null;

function terms(rows) {
  const ends = rows.filter((row) => !isIntercept(row)).flatMap((row) => barRange(row) ?? row.standardized);
  const longest = ends.reduce((most, end) => Math.max(most, Math.abs(end)), Number.MIN_VALUE);
  const bar = (row) =>
    !isIntercept(row) &&
    signedBar(
      row.standardized / longest,
      barRange(row)?.map((end) => end / longest),
    );
  const has = (name) => rows.some((row) => (row[name] ?? null) !== null);
  // Only a number with a straight line is standardised, and a model may have none.
  const hasLines = rows.some((row) => !isIntercept(row) && row.standardized !== row.estimate);

  function figure(title, name, { style = "number", format = number, interval } = {}) {
    const cell = (row) => [
      format(row[name]),
      row[interval] && h("small", row[interval].map(format).join(" to ")),
    ];
    return has(name) && { title, style, cell, rank: (row) => row[name] };
  }

  const odds = (title, name, style) => figure(title, name, { style, format: ratio, interval: `${name}_ci` });
  const perDeviation = hasLines && odds("Odds ratio for 1 SD", "standardized_odds_ratio", "number.prose");
  const columns = [
    { title: "Term", style: "name", cell: (row) => row.term },
    { title: "Effect", style: has("ci") ? "bars.wide" : "bars", cell: bar },
    hasLines && figure("Standardised", "standardized", { style: "number.wide" }),
    figure(has("ci") ? "Estimate, 95% interval" : "Estimate", "estimate", {
      style: "number.prose",
      interval: "ci",
    }),
    perDeviation,
    odds("Odds ratio", "odds_ratio", perDeviation ? "number.wide" : "number.prose"),
    figure("p-value", "p_value", { style: "number.wide" }),
  ];
  const sorted = rows.toSorted((a, b) => strength(b) - strength(a));
  return longTable(columns, sorted, { noun: "terms", text: (row) => row.term });
}

export function coefficients({ coefficients: rows, classes, fit, kind, request }) {
  const outputs = Map.groupBy(rows, (row) => String(row.output));
  const output = select(
    [...outputs.keys()].map((name) => [name, name]),
    { ariaLabel: "Class", onchange: draw },
  );
  const body = h(".stack");

  function draw() {
    const what = classes ? `the chance of ${quoted(output.value)}` : "the prediction";
    const key = legend([
      [`Lowers ${what}`, "series-1"],
      ["Raises it", "series-2"],
    ]);
    fill(body, key, terms(outputs.get(output.value)));
  }

  draw();
  const bases = Object.entries(fit.reference).map(([name, level]) => `${name}=${level}`);
  const about = [
    request.terms === "auto"
      ? "A term such as age=35 is the height of that input's curve there."
      : "Estimates are in the table's own units. Bars are for one standard deviation (SD) of a number.",
    hasLogLink(kind) && " Terms add to the logarithm of the prediction.",
  ];
  return card(
    { title: "Coefficients", about, actions: outputs.size > 1 && output },
    body,
    rows.every((row) => !row.ci) &&
      hint("Only a fit with no penalty, class weights or calibration has intervals."),
    bases.length > 0 && hint(`Levels are measured against ${bases.join(", ")}.`),
    fit.dropped.length > 0 && hint(`The penalty set ${plural(fit.dropped.length, "term")} to zero.`),
  );
}
