// A dataset: how it was read, which columns to use, and the form that trains on it.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, moment, number, plural } from "../core/format.js";
import { path } from "../core/navigation.js";
import { badge, card, facts, heading, more, notices } from "../ui/parts.js";
import { later } from "../ui/states.js";
import { longTable, table } from "../ui/table.js";
import { trainingForm } from "./request.js";
import { files, readAgain } from "./upload.js";

const DELIMITERS = { ",": "Comma", ";": "Semicolon", "\t": "Tab", " ": "Space" };

const isIdentifier = (column) => column.identifier || column.codes;

/** Until its box is touched, a column is used if the server would use it. */
const isUsed = (column, { ticked, terms }) =>
  ticked.get(column) ??
  (!isIdentifier(column) && (terms === "auto" || !["text", "datetime"].includes(column.type)));

function reading({ id, read_as: read, warnings }) {
  return card(
    { title: "How it was read" },
    facts([
      ["Format", read.format.toUpperCase()],
      ["Sheet", read.sheet],
      ["Encoding", read.encoding],
      ["Delimiter", DELIMITERS[read.delimiter] ?? read.delimiter],
      ["Decimal mark", { ".": "Point", ",": "Comma" }[read.decimal]],
      ["First row", { true: "Column names", false: "Data" }[read.header]],
      ["Lines skipped", read.skip || null],
    ]),
    notices(warnings),
    more(
      "See the first rows",
      later(() => firstRows(id)),
    ),
    files.has(id) && readAgain(files.get(id)),
  );
}

async function firstRows(id) {
  const { columns, rows } = await get(`v1/datasets/${path(id, "rows")}`, { limit: 5 });
  const column = (title, at) => ({ title, style: "clip", cell: (row) => String(row[at] ?? "–") });
  return table(columns.slice(0, 200).map(column), rows);
}

function values({ type, min, max, levels, distinct }) {
  if (type === "number") return `${number(min)} to ${number(max)}`;
  if (type === "datetime") return `${moment(min)} to ${moment(max)}`;
  return levels.map((level) => level.value).join(", ") || plural(distinct, "distinct value");
}

/** `choice` holds the form's `targets`, `terms` and `exposure`, and what the user has `ticked` or unticked. */
function columnList(dataset, choice) {
  function use(column) {
    if (choice.targets.includes(column.name)) return badge("target", "info");
    if (choice.exposure === column.name) return badge("exposure", "info");
    const onchange = ({ target }) => choice.ticked.set(column, target.checked);
    const checked = isUsed(column, choice);
    return h("input", { type: "checkbox", checked, onchange, "aria-label": `Use ${column.name}` });
  }
  const columns = [
    { title: "Use", style: "tight", cell: use },
    { title: "Column", style: "name", cell: (column) => column.name },
    { title: "Read as", cell: (column) => (isIdentifier(column) ? "identifier" : column.type) },
    { title: "Values", style: "wide.clip.hint", cell: values },
    { title: "Missing", style: "number", cell: (column) => (column.missing ? count(column.missing) : "–") },
  ];
  return longTable(columns, dataset.columns, { noun: "columns", text: (column) => column.name });
}

export async function render(id) {
  const dataset = await get(`v1/datasets/${path(id)}`);
  const choice = { targets: [], ticked: new Map() };
  const list = columnList(dataset, choice);

  function onchange(fields) {
    Object.assign(choice, fields);
    list.update();
  }

  // Until a box is touched the server chooses, and says what it left out and why.
  function features() {
    const used = dataset.columns.filter((column) => isUsed(column, choice));
    const names = used.map(({ name }) => name).filter((name) => !choice.targets.includes(name));
    return choice.ticked.size ? names : undefined;
  }

  const about = `${plural(dataset.rows, "row")} · ${plural(dataset.columns.length, "column")}`;
  return [
    heading({ parent: "Train", title: dataset.name ?? dataset.id, about }),
    h(
      ".split",
      h(
        ".stack",
        reading(dataset),
        card({ title: "Columns", about: "The ticked ones are the inputs." }, list),
      ),
      card({ title: "What to predict" }, trainingForm(dataset, onchange, features)),
    ),
  ];
}
