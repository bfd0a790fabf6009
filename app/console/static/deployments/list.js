// Every deployment, with those that need attention first.

import { all } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, percent, plural } from "../core/format.js";
import { may } from "../core/session.js";
import { KINDS } from "../models/words.js";
import { badge, card, heading, link, when } from "../ui/parts.js";
import { empty, polling } from "../ui/states.js";
import { longTable } from "../ui/table.js";
import { flaggedAs, thresholdText } from "./words.js";

const troubles = (deployment) => deployment.recent.attention;

function status(deployment) {
  const found = troubles(deployment);
  if (!found.length) return deployment.recent.rows ? badge("Serving", "good") : badge("No traffic");
  return [badge("Needs attention", "warn"), found.map(({ message }) => h("small", message))];
}

function flagRate({ kind, recent }) {
  const unusual = kind !== "logistic" && recent.flag_rate !== null;
  return [percent(recent.flag_rate), unusual && h("small.wide", flaggedAs(kind).toLowerCase())];
}

const COLUMNS = [
  {
    title: "Deployment",
    style: "name",
    cell: (row) => [
      link(["deployments", row.name], row.name),
      h("small.wide", KINDS[row.kind].title),
      troubles(row).length > 0 && h("small.narrow.warn", "Needs attention"),
    ],
  },
  { title: "Status", style: "wide.status", cell: status },
  { title: "Threshold", style: "number.prose", cell: (row) => thresholdText(row.threshold) },
  {
    title: "Rows in 24h",
    style: "number",
    cell: (row) => count(row.recent.rows),
    rank: (row) => row.recent.rows,
  },
  { title: "Flag rate", style: "number", cell: flagRate, rank: (row) => row.recent.flag_rate },
  {
    title: "Changed",
    style: "number.wide",
    cell: (row) => [when(row.created_at), h("small", row.created_by)],
    rank: (row) => Date.parse(row.created_at),
  },
];

async function load() {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const urgency = (row) => Math.sign(troubles(row).length);
  return (await all("v1/deployments")).sort((a, b) => urgency(b) - urgency(a) || compare(a.name, b.name));
}

function summary(rows) {
  const troubled = rows.filter((row) => troubles(row).length).length;
  const verdict = troubled ? `${count(troubled)} ${troubled > 1 ? "need" : "needs"}` : "none needs";
  return `${plural(rows.length, "deployment")}, and ${verdict} attention.`;
}

export async function render() {
  const rows = await load();
  if (!rows.length) {
    const start = [
      may("train") && link(["train"], "Train a model", "button.primary"),
      link(["models"], "See the models", "button"),
    ];
    const text =
      "A deployment gives a model a name to be called by, and a threshold that you can move while it serves.";
    return [heading({ title: "Deployments" }), card({}, empty("Nothing is deployed yet", text, start))];
  }
  const about = h("span", summary(rows));
  const list = longTable(COLUMNS, rows, { noun: "deployments", text: (row) => row.name });
  const staleness = polling(15, async () => {
    const fresh = await load();
    fill(about, summary(fresh));
    list.update({ rows: fresh });
  });
  return [heading({ title: "Deployments", about }), staleness, card({}, list)];
}
