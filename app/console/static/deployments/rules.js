// The rule form. It only words a rule: the server finds the threshold.

import { h } from "../core/dom.js";
import { hundredths } from "../core/format.js";
import { may } from "../core/session.js";
import { matrix } from "../models/metrics.js";
import { checkbox, field, form, input, numberIn, numberInput, select, submit } from "../ui/forms.js";
import { hint } from "../ui/parts.js";
import { GOALS } from "./words.js";

const AIMS = {
  costs: "Lowest cost of mistakes",
  min_recall: "Catch enough real cases",
  min_precision: "Keep enough flags right",
  max_flag_rate: "Limit how much is flagged",
  maximize: "Best overall measure",
};
const SHARES = {
  min_recall: ["Catch at least (%)", 0.9],
  min_precision: ["Right at least (%)", 0.8],
  max_flag_rate: ["Flag at most (%)", 0.1],
};

/** What the two mistakes cost. Both the cost figure and the cost rule go by these. */
export function costFields(draft) {
  if (draft.live.kind === "softmax" || !may("operate")) return null;
  const box = (name) => numberInput({ value: draft.costs[name], min: 0, oninput });
  const [alarm, miss] = [box("false_positive"), box("false_negative")];

  function oninput() {
    const costs = { false_positive: numberIn(alarm), false_negative: numberIn(miss) };
    const sound = Object.values(costs).every((cost) => cost > 0);
    for (const each of [alarm, miss]) each.ariaInvalid = !(numberIn(each) > 0);
    if (sound) draft.reprice(costs);
  }

  return h(".fields", field("A false alarm costs", alarm), field("A miss costs", miss));
}

function costTable({ classes, rule }, onrule) {
  if (classes.length > 20) return hint("For so many classes, send the table of costs to the API.");
  const box = (actual, called) =>
    numberInput({
      value: rule?.costs?.[actual]?.[called] ?? Number(actual !== called),
      min: 0,
      required: true,
      ariaLabel: `Really ${actual}, called ${called}`,
    });
  const boxes = classes.map((actual) => classes.map((called) => box(actual, called)));
  const byClass = (values) => Object.fromEntries(classes.map((label, at) => [label, values[at]]));
  const onsubmit = () => onrule({ costs: byClass(boxes.map((row) => byClass(row.map(numberIn)))) });
  return form(
    { onsubmit, actions: submit("Preview this rule", "") },
    hint("Say what each mistake costs, and the class with the least expected cost is the answer."),
    matrix(classes, (actual, called) => h("td.bare", boxes[actual][called])),
  );
}

export function ruleForm(draft, onrule) {
  const { live } = draft;
  if (live.kind === "softmax") return costTable(live, onrule);
  const rule = live.rule ?? {};
  const aim = select(Object.entries(AIMS), {
    value: Object.keys(AIMS).find((name) => rule[name]) ?? "costs",
  });
  const measure = select(Object.entries(GOALS), { value: rule.maximize ?? "f1" });
  const beta = numberInput({ value: rule.beta ?? 2, min: 0 });
  const confidence = select([
    ["", "Best guess"],
    ...[0.8, 0.9, 0.95, 0.99].map((value) => [value, `${hundredths(value)}% sure`]),
  ]);
  const empirical = input({ checked: rule.empirical });
  const sources = { "": "Cross-validation", feedback: "Feedback", traffic: "Live traffic" };
  const on = select(Object.entries(sources), { value: Object.hasOwn(sources, rule.on) ? rule.on : "" });
  if (rule.confidence) confidence.value = rule.confidence;

  function share([name, [title, usual]]) {
    const box = numberInput({ value: hundredths(rule[name] ?? usual), min: 0, max: 100, required: true });
    return [
      name,
      field(title, box),
      () => aim.value === name,
      () => Number((box.valueAsNumber / 100).toPrecision(12)),
    ];
  }

  // Each part of a rule: its name, its field, when it applies, and its value.
  const parts = [
    [
      "costs",
      h("p.hint.whole", "Goes by what a false alarm and a miss cost, above."),
      () => aim.value === "costs",
      () => draft.costs,
    ],
    [
      "empirical",
      checkbox("Find it on real scores, not by formula", empirical),
      () => aim.value === "costs",
      () => empirical.checked || undefined,
    ],
    ...Object.entries(SHARES).map(share),
    ["maximize", field("Measure", measure), () => aim.value === "maximize", () => measure.value],
    [
      "beta",
      field("Beta", beta),
      () => aim.value === "maximize" && measure.value === "f_beta",
      () => numberIn(beta),
    ],
    [
      "confidence",
      field("On new rows", confidence),
      () => aim.value.startsWith("min_"),
      () => numberIn(confidence),
    ],
    [
      "on",
      field("Work it out on", on),
      () => aim.value !== "costs" || empirical.checked,
      () => on.value || undefined,
    ],
  ];

  function adapt() {
    for (const [, box, applies] of parts) {
      box.hidden = !applies();
      for (const control of box.querySelectorAll("input")) control.disabled = box.hidden;
    }
    const traffic = on.querySelector("[value=traffic]");
    traffic.disabled = aim.value !== "max_flag_rate";
    if (traffic.disabled && traffic.selected) on.value = "";
  }

  const read = () =>
    Object.fromEntries(parts.filter(([, box]) => !box.hidden).map(([name, , , value]) => [name, value()]));
  const element = form(
    { onsubmit: () => onrule(read()), actions: submit("Preview this rule", "") },
    field(live.kind === "multilabel" ? "Aim, for every label" : "Aim", aim),
    h(
      ".fields",
      parts.map(([, box]) => box),
    ),
  );
  adapt();
  return Object.assign(element, { onchange: adapt });
}
