// The start of training: a file, or a table that was uploaded before.

import { all, call, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count } from "../core/format.js";
import { go, visitSignal } from "../core/navigation.js";
import { field, form, input, select, submit } from "../ui/forms.js";
import { badge, card, heading, hint, link, more, refusal, when } from "../ui/parts.js";
import { later } from "../ui/states.js";
import { longTable, table } from "../ui/table.js";

const TONES = { succeeded: "good", failed: "bad", running: "info" };

/** The file behind each dataset uploaded from this tab, so that it can be read again in another way. */
export const files = new Map();

async function upload(file, options) {
  const visit = visitSignal();
  const { body } = await call("POST", "v1/datasets", { file, query: { name: file.name, ...options } });
  files.set(body.id, file);
  if (!visit.aborted) go("train", body.id);
}

export function readAgain(file) {
  const choice = (...options) => select([["", "Work it out"], ...options]);
  const options = {
    delimiter: ["Delimiter", input({ placeholder: "; or tab" })],
    quote: ["Quotes", choice(['"', 'Double: "a"'], ["'", "Single: 'a'"], ["none", "None"])],
    decimal: ["Decimal mark", choice([".", "Point: 1.5"], [",", "Comma: 1,5"])],
    header: ["First row", choice([true, "Column names"], [false, "Data"])],
    encoding: ["Encoding", input({ placeholder: "cp1252" })],
    na: ["Marks for missing", input({ placeholder: "NA, ?" })],
    dates: ["Dates", choice(["dmy", "Day first"], ["mdy", "Month first"])],
    skip: ["Lines to skip", input({ type: "number", min: 0 })],
    sheet: ["Sheet", input()],
    names: ["Column names", input({ placeholder: "a, b, c" })],
  };
  const onsubmit = () =>
    upload(file, Object.fromEntries(Object.entries(options).map(([name, [, { value }]]) => [name, value])));
  const fields = Object.values(options).map(([title, control]) => field(title, control));
  return more(
    "Read it another way",
    form({ onsubmit, actions: submit("Read again", "") }, h(".fields", fields)),
  );
}

function dropZone() {
  const status = h(".stack");
  const picker = h("input", { type: "file", onchange: () => take(picker.files[0]) });
  const zone = h(
    "label.drop",
    h("h2", "Drop a table here"),
    hint("CSV, Excel, JSON or Parquet, with a row for each example"),
    h("span.button", "Choose a file"),
    picker,
  );
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    take(event.dataTransfer.files[0]);
  };

  async function take(file) {
    if (!file) return;
    zone.hidden = true;
    fill(status, card({ title: `Reading ${file.name}` }, h("progress", { "aria-label": "Uploading" })));
    try {
      await upload(file);
    } catch (error) {
      zone.hidden = false;
      picker.value = "";
      fill(status, card({ title: `${file.name} was not read` }, refusal(error), readAgain(file)));
    }
  }

  return [zone, status];
}

async function earlierTables() {
  const datasets = await all("v1/datasets");
  const columns = [
    { title: "Table", style: "name", cell: (row) => link(["train", row.id], row.name ?? row.id) },
    { title: "Rows", style: "number", cell: (row) => count(row.rows) },
    { title: "Uploaded", style: "number", cell: (row) => when(row.created_at) },
  ];
  const list = longTable(columns, datasets, { noun: "tables", text: (row) => `${row.name} ${row.id}` });
  return datasets.length ? list : hint("Tables that you upload stay here, to train on again.");
}

async function recentJobs() {
  const { items } = await get("v1/jobs", { type: "train", limit: 8 });
  const title = ({ request }) => request.name ?? [request.target].flat().join(", ");
  const columns = [
    { title: "Job", style: "name", cell: (job) => link(["jobs", job.id], title(job)) },
    { title: "Status", cell: (job) => badge(job.status, TONES[job.status]) },
    { title: "Started", style: "number", cell: (job) => when(job.created_at) },
  ];
  return items.length ? table(columns, items) : hint("Nothing has been trained yet.");
}

export const render = () => [
  heading({ title: "Train", about: "Bring a table, say what to predict, and get a model to deploy." }),
  dropZone(),
  h(
    ".columns",
    card({ title: "Uploaded tables" }, later(earlierTables)),
    card({ title: "Recent training" }, later(recentJobs)),
  ),
];
