// The less usual training options, each shown only where it has a use.

import { h } from "../core/dom.js";
import { isRegression } from "../models/words.js";
import { field, input, numberIn, numberInput, select } from "../ui/forms.js";
import { more } from "../ui/parts.js";

const PENALTIES = { l2: "L2", l1: "L1", elasticnet: "Elastic net", none: "None" };
const LINKS = { logit: "Logit", probit: "Probit", cloglog: "Cloglog", gompertz: "Gompertz" };
const SOLVERS = { auto: "Automatic", newton: "Newton", gradient_descent: "Gradient descent" };

const choice = (titles) => select(Object.entries(titles));

const strength = (value) => input({ value, pattern: "auto|[0-9.eE+\\-]+", title: "auto, or a number" });

const read = (control) => (Number.isNaN(Number(control.value)) ? control.value : numberIn(control));

const classifies = ({ kind }) => !isRegression(kind);

/** Under "auto" the server learns the terms and the penalties, and refuses these fields. */
const LEARNT = ["penalty", "C", "alpha", "l1_ratio", "degree", "solver"];

/** By request field: its title, its control, and whether it applies to the request so far. */
const controls = () => ({
  penalty: ["Penalty", choice(PENALTIES), classifies],
  C: ["C (lower is stronger)", strength("1"), ({ penalty = "none" }) => penalty !== "none"],
  alpha: ["Penalty (alpha)", strength("auto"), ({ kind }) => isRegression(kind) && kind !== "linear"],
  l1_ratio: [
    "Share of L1",
    numberInput({ value: 0.5 }),
    ({ kind, penalty = kind }) => penalty === "elasticnet",
  ],
  power: ["Tweedie power", numberInput({ value: 1.5 }), ({ kind }) => kind === "tweedie"],
  class_weight: ["Class weights", choice({ "": "Equal", balanced: "Balanced" }), classifies],
  link: ["Link", choice(LINKS), ({ kind }) => ["logistic", "multilabel"].includes(kind)],
  degree: ["Polynomial degree", numberInput({ value: 1 })],
  test_size: ["Share kept for testing", numberInput({ value: 0.2 })],
  folds: ["Cross-validation folds", numberInput({ value: 5 })],
  solver: ["Solver", choice(SOLVERS)],
  learning_rate: ["Learning rate", numberInput(), ({ solver }) => solver === "gradient_descent"],
});

/** `settle(kind, terms)` hides the options that do not apply, and gives the values of the others. */
export function tuning() {
  const options = Object.entries(controls()).map(([name, [title, control, applies = () => true]]) => {
    return { name, control, applies, box: field(title, control) };
  });

  function settle(kind, terms) {
    const request = { kind, terms };
    for (const { name, control, applies, box } of options) {
      control.disabled = !applies(request) || (terms === "auto" && LEARNT.includes(name));
      box.hidden = control.disabled;
      if (!box.hidden) request[name] = read(control);
    }
    return request;
  }

  const boxes = options.map(({ box }) => box);
  return { element: more("More options", h(".fields", boxes)), settle };
}
