// Charts of traffic: over time with each change marked, and by score.

import { plural } from "../core/format.js";
import { isRegression } from "../models/words.js";
import { chart, color, guide, line, seriesColor } from "../ui/chart.js";
import { flaggedAs } from "./words.js";

const MARKS = 12;

/** Plotly knows no time zones, so it is given the local clock's reading. */
function local(time) {
  const date = new Date(time);
  return new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, -1);
}

const middle = (period, step) => local(Date.parse(period.start) + step * 500);

/** The time axis, from the first traffic to now, with the latest changes on it. */
function timeAxis({ traffic: { series, step, span }, revisions }) {
  const end = span[1] + step * 1000;
  const start = Math.min(Date.parse(series[0]?.start) || span[0], end - 30 * step * 1000);
  const marked = revisions.filter(({ created_at }) => Date.parse(created_at) >= start).slice(0, MARKS);
  const times = marked.map(({ created_at }) => Date.parse(created_at));
  const roomy = (_, at) => at === 0 || times[at - 1] - times[at] > (end - start) / 25;
  const labels = marked
    .map(({ revision }, at) => ({ x: local(times[at]), text: `r${revision}` }))
    .filter(roomy);
  return {
    margin: { l: 54, r: 16, t: 22, b: 36 },
    xaxis: { type: "date", range: [local(start), local(end)] },
    shapes: times.map((time) => guide(local(time), 0, local(time), 1, { yref: "paper" })),
    annotations: labels.map((label) => ({
      ...label,
      y: 1,
      yref: "paper",
      yanchor: "bottom",
      showarrow: false,
    })),
  };
}

export function stepText(seconds) {
  const [unit, size] = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(
    ([, size]) => seconds >= size,
  );
  return seconds === size ? unit : plural(seconds / size, unit);
}

/** Each chart reads `seen.traffic` and `seen.revisions` anew when it is redrawn. */
export function volumeChart(seen) {
  return chart({ about: "Rows over time", style: "short" }, () => {
    const { series, step } = seen.traffic;
    const bars = {
      type: "bar",
      x: series.map((period) => middle(period, step)),
      y: series.map((period) => period.rows),
      width: step * 850,
      marker: { color: color("series-1") },
      hovertemplate: "%{y:,} rows, %{x|%e %b %H:%M}<extra></extra>",
    };
    return { traces: [bars], layout: timeAxis(seen) };
  });
}

export function rateChart({ kind }, seen) {
  const [name, about, yaxis] = isRegression(kind)
    ? ["mean_prediction", "Mean prediction over time", { rangemode: "tozero" }]
    : ["flag_rate", `${flaggedAs(kind)} over time`, { tickformat: ".1~%", rangemode: "tozero" }];
  return chart({ about, style: "short" }, () => {
    const { series, step } = seen.traffic;
    const x = series.map((period) => middle(period, step));
    const style = { mode: "lines+markers", marker: { size: series.length > 30 ? 3 : 6 }, hoverinfo: "x+y" };
    return {
      traces: [
        line(
          x,
          series.map((period) => period[name]),
          "series-2",
          style,
        ),
      ],
      layout: { ...timeAxis(seen), yaxis },
    };
  });
}

export function scoreChart({ kind, classes, threshold }, seen) {
  const several = kind === "multilabel";
  const key = several && classes.map((label, at) => [String(label), seriesColor(at)]);
  const x = isRegression(kind) ? "Prediction" : kind === "softmax" ? "Confidence" : "Probability";

  function trace({ label, low, high, counts }, at) {
    const centres = counts.map((_, bin) => low + ((bin + 0.5) * (high - low)) / counts.length);
    if (several) return line(centres, counts, seriesColor(at), { name: label, hoverinfo: "x+y+name" });
    return { type: "bar", x: centres, y: counts, marker: { color: color("series-1") }, hoverinfo: "x+y" };
  }

  return chart({ about: "Scores of live traffic", x, y: "Rows", key }, () => ({
    traces: seen.traffic.histograms.map(trace),
    layout: {
      shapes: typeof threshold === "number" ? [guide(threshold, 0, threshold, 1, { yref: "paper" })] : [],
    },
  }));
}
