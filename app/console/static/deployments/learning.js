// What live traffic teaches: from true outcomes, and from a shadow model.

import { h } from "../core/dom.js";
import { count, percent, plural, rough } from "../core/format.js";
import { modelLink } from "../models/link.js";
import { isRegression, MEASURES } from "../models/words.js";
import { hint, link, note, notices, stat, stats } from "../ui/parts.js";
import { empty } from "../ui/states.js";
import { table } from "../ui/table.js";
import { flaggedAs } from "./words.js";

function coverage(kind, { flagged, unflagged }) {
  const columns = [
    { title: "Outcome known for", cell: ([title]) => title },
    {
      title: "Rows",
      style: "number",
      cell: ([, side]) => `${count(side.labelled)} of ${count(side.logged)}`,
    },
    { title: "Share", style: "number", cell: ([, side]) => percent(side.share) },
  ];
  return table(columns, [
    [flaggedAs(kind), flagged],
    ["The rest", unflagged],
  ]);
}

export function feedback({ kind, name }, { feedback: found }) {
  if (!found?.rows) {
    const how = [
      "Send ",
      h("code", "ids"),
      " with predictions, then post each outcome to ",
      h("code", `/v1/deployments/${name}/feedback`),
      ".",
    ];
    return empty("No outcomes yet", how);
  }
  const names = isRegression(kind) ? ["r2", "mae"] : ["recall", "precision", "accuracy"];
  const figure = (each) =>
    stat(
      MEASURES[each].title,
      MEASURES[each].format(found[each]),
      found.intervals[each]?.map(percent).join(" to "),
    );
  return [
    stats(names.map(figure)),
    notices(found.warnings),
    isRegression(kind) ? hint(`From ${plural(found.rows, "outcome")}.`) : coverage(kind, found.coverage),
  ];
}

export function shadow(live, { shadow: found }) {
  const settings = ["deployments", live.name, "settings"];
  if (!found && live.shadow)
    return empty("Waiting for traffic", ["The shadow is ", modelLink(live.shadow), "."]);
  if (!found)
    return empty(
      "No shadow",
      "Judge a new model on real traffic before it answers.",
      link(settings, "Add one", "button"),
    );
  return [
    stats(
      found.agreement !== null && stat("Agrees on", percent(found.agreement), "of decisions"),
      found.flag_rate !== null && stat(flaggedAs(live.kind), percent(found.flag_rate), "by the shadow"),
      stat("Scores differ by", rough(found.mean_difference), "on average"),
    ),
    found.failed > 0 && note("warn", `The shadow could not score ${plural(found.failed, "row")}.`),
    hint(
      modelLink(found.model),
      ` scored ${plural(found.rows, "row")}. To let it answer, go to `,
      link(settings, "Settings"),
      ".",
    ),
  ];
}
