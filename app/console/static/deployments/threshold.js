// The threshold tab. Each part is an element that can `show` the draft's latest answer.

import { fill, h } from "../core/dom.js";
import { count, number, percent, plural } from "../core/format.js";
import { may } from "../core/session.js";
import { confusion } from "../models/metrics.js";
import { button, numberInput } from "../ui/forms.js";
import { badge, card, hint, note, notices } from "../ui/parts.js";
import { lacking } from "../ui/states.js";
import { Draft } from "./draft.js";
import { figures, focus, sentence } from "./effect.js";
import { labelPicker, labelTable } from "./labels.js";
import { review } from "./review.js";
import { costFields, ruleForm } from "./rules.js";
import { slider } from "./slider.js";
import { ruleText } from "./words.js";

function outcomes(live, { test }) {
  if (!test) return hint("This model has no test rows. Train with some to see what it would get right.");
  const shape = live.kind === "multilabel" ? { kind: "logistic", classes: ["No", "Yes"] } : live;
  const undecided = test.undecided > 0 && `, with ${count(test.undecided)} left undecided`;
  return [confusion(shape, test.confusion), hint(`Of ${plural(test.rows, "test row")}`, undecided, ".")];
}

function status({ change, answer }) {
  const rule = answer.rule && `Rule: ${ruleText(answer.rule)}. `;
  if (!may("operate")) return [rule, lacking("operate")];
  if (!change) return rule || "Move the slider to preview a change.";
  const flips = answer.effect.after.traffic?.flip_rate;
  return [
    h("strong", "Not live yet. "),
    flips !== undefined && `${percent(flips)} of recent traffic would be decided otherwise. `,
    rule,
    answer.changes.some(({ field, after }) => field === "rule" && !after) && "This ends the rule.",
  ];
}

/** The slider and the number beside it, kept in step. */
function controls(draft) {
  const disabled = !may("operate");
  const exact = numberInput({
    min: 0,
    max: 1,
    required: true,
    disabled,
    className: "exact",
    ariaLabel: "Threshold",
  });
  const scale = slider(draft.live, disabled, move);
  exact.oninput = () => (exact.validity.valid ? move(exact.valueAsNumber) : draft.reset());
  exact.onblur = () => draft.onupdate();

  function place(value) {
    scale.place(value);
    if (document.activeElement !== exact) exact.value = Number(value.toPrecision(4));
  }

  function move(value) {
    place(value);
    draft.moveTo(value);
  }

  return { exact, scale, place };
}

export function threshold(live) {
  const draft = new Draft(live, update);
  const { exact, scale, place } = controls(draft);
  const page = h(live.kind === "softmax" ? ".tuning.stack" : ".tuning.split");
  const parts = [];
  const reset = button("Reset", () => draft.reset());
  const apply = button(
    "Review change…",
    () => review(live, { json: draft.change, query: draft.prices }),
    "primary",
  );

  /** An element that is filled anew from each answer's two sides. */
  function part(element, content) {
    parts.push((before, after) => fill(element, content(after, before)));
    return element;
  }

  function update() {
    page.ariaBusy = draft.pending || null;
    page.classList.toggle("drafting", Boolean(draft.change));
    reset.disabled = !draft.change;
    apply.disabled = !draft.change || draft.pending;
    if (draft.pending) return;
    const { effect } = draft.answer;
    const [before, after] = [effect.before, effect.after].map((side) => focus(live, side, draft.label));
    place(after.threshold);
    for (const show of parts) show(before, after);
    if (draft.error) page.querySelector(".note.bad").scrollIntoView({ block: "nearest" });
  }

  function look(label) {
    draft.label = label;
    scale.draw(focus(live, live.effect.after, label));
    update();
  }

  function follow(rule) {
    draft.follow(rule);
    page.firstChild.scrollIntoView({ block: "nearest" });
  }

  const several = live.kind === "multilabel";
  const state = (_, before) =>
    draft.change ? badge(`Live is ${number(before.threshold)}`, "info") : badge("Live", "good");
  const dial = card(
    {},
    h(
      ".dial",
      h("h2", live.kind === "softmax" ? "Least confidence" : "Threshold"),
      several && labelPicker(live, look),
      exact,
      part(h("span"), state),
    ),
    part(h("p.lead", { ariaLive: "polite" }), (after) => sentence(live.kind, after)),
    scale.element,
    part(h("div"), (after, before) => figures(live.kind, before, after)),
    part(h(".stack"), () =>
      draft.error ? note("bad", draft.error.message) : notices(draft.answer.warnings),
    ),
    h(
      "footer.commit",
      part(hint(), () => status(draft)),
      may("operate") && h(".actions", reset, apply),
    ),
  );
  const labels =
    several &&
    card(
      { title: "Every label" },
      part(h("div"), () => labelTable(draft)),
    );
  const side = h(
    live.kind === "softmax" ? ".columns" : ".stack",
    card(
      { title: "What it gets right" },
      part(h(".stack"), (after) => outcomes(live, after)),
      costFields(draft),
    ),
    may("operate") && card({ title: "Choose by a rule" }, ruleForm(draft, follow)),
  );
  fill(page, h(".stack", dial, labels), side);
  look(0);
  return page;
}
