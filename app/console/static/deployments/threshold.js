// The threshold tab. Each part is an element that can `show` the draft's latest answer.

import { fill, h } from "../core/dom.js";
import { count, number, percent, plural, rounded } from "../core/format.js";
import { may } from "../core/session.js";
import { confusion } from "../models/metrics.js";
import { button, numberInput } from "../ui/forms.js";
import { badge, card, hint, refusal } from "../ui/parts.js";
import { lacking } from "../ui/states.js";
import { Draft } from "./draft.js";
import { figures, focus, sentence } from "./effect.js";
import { labelPicker, labelTable } from "./labels.js";
import { review } from "./review.js";
import { costFields, ruleForm } from "./rules.js";
import { slider } from "./slider.js";
import { ruleText } from "./words.js";

function outcomes(live, { test, warnings }) {
  if (!test && warnings.length) return hint(warnings[0].message);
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
    typeof flips === "number" && `${percent(flips)} of recent traffic would be decided otherwise. `,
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
    if (document.activeElement !== exact) exact.value = rounded(value);
  }

  function move(value) {
    place(value);
    draft.moveTo(value);
  }

  return { exact, scale, place };
}

/** The card with the slider. `part` makes the elements that follow the draft. */
function dial(draft, part) {
  const { live } = draft;
  const { exact, scale, place } = controls(draft);
  const title = h("h2", live.kind === "softmax" ? "Least confidence" : "Threshold");
  const state = part(h("span"), (after, before) => {
    place(after.threshold);
    return draft.change ? badge(`Live is ${number(before.threshold)}`, "info") : badge("Live", "good");
  });

  function look(label) {
    draft.label = label;
    scale.draw(focus(live, live.effect.after, label));
    draft.onupdate();
  }

  scale.draw(focus(live, live.effect.after));
  return [
    h(".dial", title, live.kind === "multilabel" && labelPicker(live, look), exact, state),
    part(h("p.lead", { ariaLive: "polite" }), (after) => sentence(live.kind, after)),
    scale.element,
    part(h("div"), (after, before) => figures(live.kind, before, after)),
    part(h(".stack"), () => draft.error && refusal(draft.error)),
  ];
}

export function threshold(live) {
  const draft = new Draft(live, update);
  const parts = [];
  const reset = button("Reset", () => draft.reset());
  const confirm = () => review(live, { json: draft.change, query: draft.prices });
  const apply = button("Review change…", confirm, "primary");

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
    for (const show of parts) show(before, after);
    main.querySelector(".note")?.scrollIntoView({ block: "nearest" });
  }

  function follow(rule) {
    draft.follow(rule);
    main.scrollIntoView({ block: "nearest" });
  }

  const summary = part(hint(), () => status(draft));
  const matrix = part(h(".stack"), (after) => outcomes(live, after));
  const labels = live.kind === "multilabel" && part(h("div"), () => labelTable(draft));
  const footer = h("footer.commit", summary, may("operate") && h(".actions", reset, apply));
  const main = card({}, dial(draft, part), footer);
  const side = [
    card({ title: "What it gets right" }, matrix, costFields(draft)),
    may("operate") && card({ title: "Choose by a rule" }, ruleForm(draft, follow)),
  ];
  // A softmax's square tables need more width than the side has.
  const page =
    live.kind === "softmax"
      ? h(".tuning.stack", main, h(".columns", side))
      : h(
          ".tuning.split",
          h(".stack", main, labels && card({ title: "Every label" }, labels)),
          h(".stack", side),
        );
  update();
  return page;
}
