// A prediction and its explanation.

import { fill, h } from "../core/dom.js";
import { number, percent, plural, quoted, signed } from "../core/format.js";
import { isByLabel, thresholdText } from "../deployments/words.js";
import { select } from "../ui/forms.js";
import { dotted, hint, meter, notices, signedBar } from "../ui/parts.js";
import { table } from "../ui/table.js";

const SHOWN = 10;

/** Of a text, so many characters are enough to recognise it by. */
const EXCERPT = 32;

const excerpt = (text) => (text.length > EXCERPT ? `${text.slice(0, EXCERPT)}…` : text);

function verdict(prediction, classes) {
  if (!classes) return number(prediction);
  if (Array.isArray(prediction)) return prediction.join(", ") || "No label";
  return prediction === null ? "Undecided" : String(prediction);
}

function chances({ classes, threshold, probabilities: [probabilities] }) {
  const rows = classes.map((label, at) => ({ label, chance: probabilities[at] }));
  const columns = [
    {
      title: "Class",
      style: "name",
      cell: ({ label }) => [
        String(label),
        isByLabel(threshold) && h("small", `from ${number(threshold[label])}`),
      ],
    },
    {
      title: "",
      style: "bars",
      cell: (row) => meter(row.chance),
    },
    { title: "Probability", style: "number", cell: (row) => percent(row.chance) },
  ];
  return table(columns, rows.sort((a, b) => b.chance - a.chance).slice(0, SHOWN));
}

/** A reply does not name its link, but without one the contributions add up to the prediction. */
function subject({ output, base, contributions }, { classes, predictions: [prediction] }) {
  if (classes) return `the score for ${quoted(output)}`;
  const score = Object.values(contributions).reduce((sum, push) => sum + push, base);
  const isLogarithm = Math.abs(Math.log(prediction) - score) < Math.abs(prediction - score);
  return isLogarithm ? "the logarithm of the prediction" : "the prediction";
}

function reasons(explanation, instance, reply) {
  const { base, contributions } = explanation;
  const rows = Object.entries(contributions).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const longest = Math.abs(rows[0][1]) || 1;
  const columns = [
    {
      title: "Input",
      style: "name",
      cell: ([name]) => [name, h("small", excerpt(String(instance[name] ?? "missing")))],
    },
    { title: "", style: "bars", cell: ([, push]) => signedBar(push / longest) },
    { title: "Adds", style: "number", cell: ([, push]) => signed(push) },
  ];
  const what = subject(explanation, reply);
  return [
    hint(`What each input adds to ${what}, from ${number(base)} for the average training row.`),
    table(columns, rows.slice(0, SHOWN)),
    rows.length > SHOWN && hint(`And ${plural(rows.length - SHOWN, "smaller one")}.`),
  ];
}

export function answer(reply, instance) {
  const { classes, threshold, revision } = reply;
  const [[prediction], [outputs]] = [reply.predictions, reply.explanations];
  const called = outputs.findIndex(({ output }) => [prediction].flat().includes(output));
  const choice = select(
    outputs.map(({ output }, at) => [at, output]),
    { ariaLabel: "Class to explain", value: Math.max(called, 0) },
  );
  const why = h(".stack");
  choice.onchange = () => fill(why, reasons(outputs[choice.value], instance, reply));
  choice.onchange();
  return [
    h(
      "div",
      h("p.verdict", verdict(prediction, classes)),
      hint(dotted(classes && `Threshold ${thresholdText(threshold)}`, revision && `revision ${revision}`)),
    ),
    notices(reply.warnings),
    classes && chances(reply),
    h(".actions", h("h3", "Why"), outputs.length > 1 && choice),
    why,
  ];
}
