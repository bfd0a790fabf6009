// The traffic tab: how much came, what was answered, and how that turned out.

import { deploymentPath, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, number, percent, plural } from "../core/format.js";
import { isRegression } from "../models/words.js";
import { card, meter, stat, stats, when } from "../ui/parts.js";
import { table } from "../ui/table.js";
import { feedback, shadow } from "./learning.js";
import { rateChart, scoreChart, stepText, volumeChart } from "./timeline.js";
import { watch } from "./watch.js";
import { flaggedAs, thresholdText } from "./words.js";

/** What sums up a kind's answers: its title, and its text for some volume of traffic. */
const gist = (kind) =>
  isRegression(kind)
    ? ["Mean prediction", (volume) => number(volume.mean_prediction)]
    : [flaggedAs(kind), (volume) => percent(volume.flag_rate)];

function totals({ kind }, traffic) {
  const [title, text] = gist(kind);
  return stats(
    stat("Rows", count(traffic.rows), `in ${plural(traffic.requests, "request")}`),
    stat(title, text(traffic), traffic.flagged !== null && plural(traffic.flagged, "row")),
    stat("Refused", count(traffic.refused), "requests with bad input"),
    traffic.dropped > 0 && stat("Not recorded", count(traffic.dropped), "rows answered under overload"),
  );
}

function byRevision({ kind }, { traffic, revisions }) {
  const [title, text] = gist(kind);
  const threshold = (row) =>
    thresholdText(revisions.find(({ revision }) => revision === row.revision)?.threshold);
  const columns = [
    { title: "Revision", cell: (row) => `r${row.revision}` },
    !isRegression(kind) && { title: "Threshold", style: "number", cell: threshold },
    { title: "Rows", style: "number", cell: (row) => count(row.rows) },
    { title, style: "number", cell: text },
    { title: "Last used", style: "number.wide", cell: (row) => when(row.last_at) },
  ];
  return table(columns, traffic.revisions.slice(0, 8));
}

function answers({ predictions }) {
  const columns = [
    { title: "Answer", style: "name", cell: (row) => String(row.label) },
    { title: "", style: "bars", cell: (row) => meter(row.rate) },
    { title: "Share", style: "number", cell: (row) => percent(row.rate) },
  ];
  return table(columns, predictions.toSorted((a, b) => b.rows - a.rows).slice(0, 12));
}

export function traffic(live) {
  const seen = {};
  const charts = [volumeChart(seen), rateChart(live, seen), scoreChart(live, seen)];
  const [summary, pace, revisions, learnt] = [h("div"), h("h3"), h(".stack"), h(".columns")];
  const marks = "Dotted lines mark changes, by revision. Times are local.";
  const content = h(
    ".stack",
    card({}, summary),
    card({ title: "Over time", about: marks }, pace, charts[0], h("h3", gist(live.kind)[0]), charts[1]),
    h(".columns", card({ title: "Scores" }, charts[2]), card({ title: "Latest revisions" }, revisions)),
    learnt,
  );

  function show(traffic, { items }) {
    Object.assign(seen, { traffic, revisions: items });
    fill(summary, totals(live, traffic));
    fill(pace, `Rows per ${stepText(traffic.step)}`);
    fill(revisions, byRevision(live, seen));
    fill(
      learnt,
      card(
        { title: "Feedback", about: "True outcomes, set against what was answered." },
        feedback(live, traffic),
      ),
      card({ title: "Shadow", about: "A second model that scores the same rows." }, shadow(live, traffic)),
      ["softmax", "multilabel"].includes(live.kind) && card({ title: "Commonest answers" }, answers(traffic)),
    );
    for (const chart of charts) chart.redraw();
  }

  return watch(live, content, show, () => get(deploymentPath(live.name, "revisions")));
}
