// Who changed what, when and why, and the way back to each revision.

import { deploymentPath, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { may } from "../core/session.js";
import { modelLink } from "../models/link.js";
import { button, form, submit } from "../ui/forms.js";
import { badge, card, dotted, hint, note, when } from "../ui/parts.js";
import { lacking } from "../ui/states.js";
import { review } from "./review.js";
import { changeList, thresholdText } from "./words.js";

function entry(live, revision) {
  const { revision: number, reason, restores, threshold } = revision;
  const title = `Roll ${live.name} back to revision ${number}`;
  const back = () =>
    review(live, {
      json: { revision: number },
      title,
      verb: "Roll back now",
      reason: `Back to revision ${number}`,
    });
  const current = number === live.revision;
  const rollback = Object.assign(button("Roll back to this", back), {
    ariaLabel: `Roll back to revision ${number}`,
  });
  const start = h(
    "p",
    "Model ",
    modelLink(revision.model),
    threshold !== null && ` at threshold ${thresholdText(threshold)}`,
  );
  return h(
    current ? "li.current" : "li",
    h("span.number", number),
    h(
      "div",
      h("h3", reason ?? (number === 1 ? "Deployed" : "No reason given")),
      number === 1 ? start : changeList(revision),
      hint(
        dotted(
          revision.created_by,
          [moment(revision.created_at), " (", when(revision.created_at), ")"],
          restores && `restores revision ${restores}`,
        ),
      ),
    ),
    current ? badge("Live", "good") : may("operate") && rollback,
  );
}

export async function history(live) {
  const list = h("ol.history");
  const older = form({ onsubmit: extend, actions: submit("Show older", "") });
  let cursor;

  async function extend() {
    const page = await get(deploymentPath(live.name, "revisions"), { limit: 30, cursor });
    list.append(...page.items.map((revision) => entry(live, revision)));
    cursor = page.next;
    older.hidden = !cursor;
  }

  await extend();
  const about = "Rolling back adds a revision with exactly the old settings. Nothing is ever erased.";
  return card({ title: "History", about }, !may("operate") && note("info", lacking("operate")), list, older);
}
