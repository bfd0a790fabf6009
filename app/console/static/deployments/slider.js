// The slider, under the scores that it divides.

import { fill, h } from "../core/dom.js";
import { number, plural, quoted } from "../core/format.js";
import { legend } from "../ui/chart.js";

/** The histograms to draw, as [title, colour, counts]. Without test rows there is only live traffic. */
function distributions({ kind, classes }, { test, scores }) {
  if (!test) return scores ? [["Live traffic", "series-1", scores]] : [];
  const { negative, positive, right, wrong } = test.histograms;
  const names = {
    softmax: ["Likeliest class is right", "It is wrong"],
    multilabel: ["Without the label", "With it"],
    logistic: classes.map((label) => `Really ${quoted(label)}`),
  }[kind];
  return [
    [names[0], "series-1", negative ?? right],
    [names[1], "series-2", positive ?? wrong],
  ];
}

/** A row of bars that spans 0 to 1 exactly, so that the slider lines up with it. It waits for no chart library. */
function bars([name, shade, counts]) {
  const [rows, tallest] = [counts.reduce((sum, each) => sum + each), Math.max(...counts) || 1];
  const bar = (count, at) =>
    h("i", {
      style: { height: `${(100 * count) / tallest}%` },
      title: `${plural(Math.round(count), "row")} near ${number((at + 0.5) / counts.length)}`,
    });
  const picture = { role: "img", "aria-label": `Scores: ${name}`, style: { color: `var(--${shade})` } };
  const key = legend([[`${name} · ${plural(Math.round(rows), "row")}`, shade]]);
  return h(".lane", key, h(".histogram", picture, counts.map(bar)));
}

/** `onmove` gets each new threshold. `draw(side)` shows a side's scores, and `place(value)` moves the handle. */
export function slider(live, disabled, onmove) {
  const softmax = live.kind === "softmax";
  const range = h("input", {
    type: "range",
    min: 0,
    max: 1,
    step: "any",
    disabled,
    "aria-label": "Threshold slider",
  });
  let placed;
  range.oninput = () => {
    const value = Number(range.valueAsNumber.toFixed(2));
    if (value === placed) range.value = value;
    else onmove(value);
  };
  const lanes = h(".lanes");
  const words = softmax ? ["Undecided", "Answered"] : ["Passed", "Flagged"];
  const element = h(
    ".slider",
    h(
      ".stage",
      h(".beyond"),
      lanes,
      h(".mark.live", h("span.wide", "live")),
      h(
        ".mark.cut",
        words.map((word) => h("span", word)),
      ),
    ),
    range,
    h(
      ".ticks.hint",
      { "aria-hidden": true },
      [0, 0.25, 0.5, 0.75, 1].map((tick) => h("span", String(tick))),
    ),
  );
  return {
    element,
    draw(side) {
      element.style.setProperty("--live", side.threshold);
      fill(lanes, distributions(live, side).map(bars));
    },
    place(value) {
      placed = value;
      range.value = value;
      range.ariaValueText = number(value);
      element.style.setProperty("--cut", value);
      element.dataset.near = value < 0.15 ? "start" : value > 0.85 ? "end" : "";
    },
  };
}
