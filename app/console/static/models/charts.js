// A model's charts, each drawn from points that the server worked out.

import { chart, color, guide, line, seriesColor } from "../ui/chart.js";
import { isRegression } from "./words.js";

const SHARE = { range: [-0.01, 1.02], tickformat: ".0%" };

const pluck = (rows, name) => rows.map((row) => row[name]);

const dots = (x, y, name, rest) => ({
  ...{ x, y, mode: "markers", hoverinfo: "x+y", ...rest },
  marker: { color: color(name, 0.6), size: 5 },
});

function tradeoff(points, [x, y], captions, chance) {
  const hover = { customdata: pluck(points, "threshold") };
  hover.hovertemplate = "%{y:.1%} at %{x:.1%}, threshold %{customdata:.3f}<extra></extra>";
  return chart(captions, () => ({
    traces: [line(pluck(points, x), pluck(points, y), "accent", hover)],
    layout: { xaxis: SHARE, yaxis: SHARE, shapes: chance ? [guide(0, 0, 1, 1)] : [] },
  }));
}

export function roc({ points }) {
  const captions = { about: "ROC curve", x: "Other rows flagged", y: "Real cases caught" };
  return tradeoff(points, ["false_positive_rate", "recall"], captions, true);
}

export function precisionRecall({ points }) {
  const captions = { about: "Precision-recall curve", x: "Real cases caught", y: "Flags that are right" };
  return tradeoff(points, ["recall", "precision"], captions);
}

export function calibration({ bins }) {
  const hovertemplate = "Said %{x:.0%}, happened %{y:.0%}, in %{customdata:,} rows<extra></extra>";
  const style = { mode: "lines+markers", customdata: pluck(bins, "rows"), hovertemplate };
  return chart({ about: "Calibration", x: "Probability given", y: "How often it happened" }, () => ({
    traces: [line(pluck(bins, "predicted"), pluck(bins, "observed"), "accent", style)],
    layout: { xaxis: SHARE, yaxis: SHARE, shapes: [guide(0, 0, 1, 1)] },
  }));
}

export const residuals = ({ points }) =>
  chart({ about: "Residuals", x: "Predicted", y: "Actual minus predicted" }, () => ({
    traces: [dots(pluck(points, "predicted"), pluck(points, "residual"), "series-1")],
    layout: { shapes: [guide(0, 0, 1, 0, { xref: "paper" })] },
  }));

export function agreement({ points }) {
  const predicted = pluck(points, "predicted");
  const [low, high] = [Math.min(...predicted), Math.max(...predicted)];
  return chart({ about: "Actual against predicted", x: "Predicted", y: "Actual" }, () => ({
    traces: [dots(predicted, pluck(points, "actual"), "series-1")],
    layout: { shapes: [guide(low, low, high, high)] },
  }));
}

export function penaltyPath({ path, fit }) {
  const { strength } = path.find((step) => step.chosen) ?? path[0];
  const hovertemplate = "Loss %{y:.4~g} at %{x:.3~g}, with %{customdata} terms<extra></extra>";
  const x = fit.C === null ? "alpha (higher is stronger)" : "C (lower is stronger)";
  return chart({ about: "Penalty path", x, y: "Cross-validated loss" }, () => ({
    traces: [
      line(pluck(path, "strength"), pluck(path, "loss"), "accent", {
        error_y: { array: pluck(path, "std_error"), color: color("accent", 0.25), width: 0 },
        customdata: pluck(path, "nonzero"),
        hovertemplate,
      }),
    ],
    layout: {
      xaxis: { type: "log", dtick: 1, tickformat: "~g" },
      shapes: [guide(strength, 0, strength, 1, { yref: "paper" })],
    },
  }));
}

export function lossHistory({ history }) {
  const style = { mode: history.length < 40 ? "lines+markers" : "lines", hoverinfo: "x+y" };
  return chart({ about: "Loss history", x: "Iteration", y: "Objective" }, () => ({
    traces: [
      line(
        history.map((_, at) => at + 1),
        history,
        "accent",
        style,
      ),
    ],
    layout: { xaxis: history.length < 8 ? { dtick: 1 } : {}, yaxis: { rangemode: "tozero" } },
  }));
}

export function boundary({ kind, classes }, { inputs, x, y, surfaces, points }) {
  const contour = (z, rest) => ({ type: "contour", x, y, z, showscale: false, hoverinfo: "skip", ...rest });
  const scatter = (rows, name, rest) => dots(pluck(rows, "x"), pluck(rows, "y"), name, rest);

  function region(at) {
    const shade = (opacity) => color(seriesColor(at), opacity);
    return contour(surfaces[at], {
      contours: { type: "constraint", operation: "<", value: 0.5 }, // Plotly shades where this does not hold.
      fillcolor: shade(0.12),
      line: { color: shade(1), width: 1.5 },
    });
  }

  function members(label, at) {
    const rows = points.filter((point) => [point.actual].flat().includes(label));
    return scatter(rows, seriesColor(at), { text: rows.map(() => label), hoverinfo: "x+y+text" });
  }

  const levels = () =>
    contour(surfaces[0], {
      contours: { coloring: "none", showlabels: true },
      line: { color: color("muted") },
    });
  const traces = () =>
    isRegression(kind)
      ? [scatter(points, "series-1"), levels()]
      : [...classes.map((_, at) => region(at)), ...classes.map(members)];
  const key = classes?.map((label, at) => [String(label), seriesColor(at)]);
  return chart({ about: "Decision boundary", x: inputs[0], y: inputs[1], key, style: "tall" }, () => ({
    traces: traces(),
    layout: {
      xaxis: { range: [x[0], x.at(-1)] },
      yaxis: { range: [y[0], y.at(-1)], showgrid: false, ticks: "" },
    },
  }));
}
