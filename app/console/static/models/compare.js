// Two models, measured on the same rows.

import { all, finished, get, modelPath, Problem, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { field, form, select, submit } from "../ui/forms.js";
import { badge, card, heading, hint, note, notices } from "../ui/parts.js";
import { confusion, metricsTable } from "./metrics.js";
import { datasetsOf, MEASURES, modelName } from "./words.js";

const SIDES = ["A", "B"];

async function evaluate(model, dataset) {
  const job = await finished(await post(modelPath(model.id, "evaluate"), { dataset: dataset.id }));
  if (job.status !== "succeeded") throw new Problem(job.error ?? { detail: "The evaluation was cancelled." });
  return job;
}

/** A deviance depends on the family, so it compares only models of the same one. */
async function dropUnlikeDeviances(models, jobs) {
  const family = async ({ id, kind }) => (kind === "tweedie" ? (await get(modelPath(id))).power : kind);
  const [a, b] = await Promise.all(models.map(family));
  if (a === b) return;
  for (const { metrics } of jobs) {
    delete metrics.deviance;
    delete metrics.d2;
  }
}

function ahead(name, jobs) {
  const { format, lowerIsBetter = false } = MEASURES[name];
  const [a, b] = jobs.map((job) => job.metrics[name]);
  if (a === null || b === null || format(a) === format(b)) return "–";
  return badge(a < b === lowerIsBetter ? "A" : "B", "info");
}

function results(models, dataset, jobs) {
  const titles = models.map((model, at) => `${SIDES[at]}: ${modelName(model)}`);
  const seen = SIDES.filter((_, at) => datasetsOf(models[at]).includes(dataset.id));
  const better = { title: "Ahead", style: "number", cell: (name) => ahead(name, jobs) };
  const mistakes = (model, at) =>
    ["logistic", "softmax"].includes(model.kind) &&
    card({ title: titles[at] }, confusion(model, jobs[at].metrics.confusion));
  return [
    card(
      {
        title: "Side by side",
        about: `On ${plural(jobs[0].metrics.rows, "row")} of ${dataset.name ?? dataset.id}.`,
      },
      seen.length > 0 &&
        note("warn", `Training on this table flatters ${seen.join(" and ")}. New rows are a fairer test.`),
      notices([...new Map(jobs.flatMap((job) => job.warnings).map((each) => [each.message, each])).values()]),
      metricsTable(
        titles.map((title, at) => [title, jobs[at].metrics]),
        better,
      ),
    ),
    h(".columns", models.map(mistakes)),
  ];
}

export async function render(...ids) {
  const [models, datasets] = await Promise.all([all("v1/models"), all("v1/datasets")]);
  const picker = (items, name, value) =>
    select([["", "Choose one"], ...items.map((item) => [item.id, name(item)])], { value, required: true });
  const chosen = (items, { value }) => items.find(({ id }) => id === value);
  const sides = SIDES.map((_, at) => picker(models, modelName, ids[at]));
  const rows = picker(
    datasets,
    (dataset) => dataset.name ?? dataset.id,
    datasetsOf(chosen(models, sides[0]) ?? {})[0],
  );
  const output = h(".stack");

  async function onsubmit() {
    const [pair, dataset] = [sides.map((side) => chosen(models, side)), chosen(datasets, rows)];
    if (!pair[0].classes !== !pair[1].classes)
      throw new Problem({ detail: "A classifier and a regression share no measure." });
    fill(
      output,
      card({}, h("progress", { "aria-label": "Scoring" }), hint("Scoring the rows with both models")),
    );
    const jobs = await Promise.all(pair.map((model) => evaluate(model, dataset))).finally(() => fill(output));
    await dropUnlikeDeviances(pair, jobs);
    fill(output, results(pair, dataset, jobs));
  }

  const fields = [
    ...sides.map((side, at) => field(`Model ${SIDES[at]}`, side)),
    field("Table with outcomes", rows),
  ];
  return [
    heading({ parent: "Models", title: "Compare", about: "Two models, measured on the same rows." }),
    card({}, form({ onsubmit, actions: submit("Compare") }, h(".fields.roomy", fields))),
    output,
  ];
}
