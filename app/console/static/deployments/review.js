// The confirmation that every change goes through: before and after, a reason, and a check that nobody got in first.

import { call, deploymentPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { redraw } from "../core/navigation.js";
import { cancel, openDialog } from "../ui/dialog.js";
import { button, field, form, input, submit } from "../ui/forms.js";
import { hint, note, refusal, toast, when } from "../ui/parts.js";
import { later } from "../ui/states.js";
import { table } from "../ui/table.js";
import { focus, measures, trend } from "./effect.js";
import { changeList, differences } from "./words.js";

/** Who made the revision that is live now, and why. */
export const overtaken = (now) => [
  h(
    "p",
    h("strong", `${now.created_by} made revision ${now.revision} `),
    when(now.created_at),
    now.reason ? `: ${now.reason}` : ".",
  ),
  changeList(now),
];

function consequences(deployment) {
  const { kind, classes, effect } = deployment;
  const named = kind === "multilabel" ? classes : [null];
  return named.flatMap((label, at) => {
    const [before, after] = [effect.before, effect.after].map((side) => focus(deployment, side, at));
    const row = (measure) => ({
      title: label === null ? measure.title : `${label}: ${measure.title.toLowerCase()}`,
      before: measure.text(before),
      after: [measure.text(after), " ", trend(measure, before, after)],
    });
    const known = measures(kind).filter((measure) => measure.value(after) !== null);
    return (
      label === null ? known : known.slice(0, 2).filter((measure) => trend(measure, before, after))
    ).map(row);
  });
}

function comparison(answer, live) {
  const columns = [
    { title: "", cell: (row) => row.title },
    { title: "Now", style: "number.prose", cell: (row) => row.before },
    { title: "After", style: "number.prose", cell: (row) => h("strong", row.after) },
  ];
  const comparable =
    JSON.stringify(answer.classes) === JSON.stringify(live.classes) && answer.kind === live.kind;
  const flips = answer.effect.after.traffic?.flip_rate;
  return [
    table(columns, [...differences(answer.changes), ...(comparable ? consequences(answer) : [])]),
    typeof flips === "number" && hint(`${percent(flips)} of recent traffic would be decided otherwise.`),
  ];
}

/** `json` is a change; with `revision` in it, a rollback. */
export function review(
  live,
  { json, query, title = `Change ${live.name}`, verb = "Apply now", reason = "" },
) {
  const [method, url] = json.revision
    ? ["POST", deploymentPath(live.name, "rollback")]
    : ["PATCH", deploymentPath(live.name)];
  const why = input({ required: true, pattern: ".*\\S.*", maxLength: 2000, value: reason, spellcheck: true });
  const body = later(null, () => (why.isConnected ? why : dialog.querySelector("button"))?.focus());
  const dialog = openDialog(title, body);
  const send = (basis, change, query) =>
    call(method, url, { json: change, query, headers: { "If-Match": basis.etag } });

  function conflict({ current: now, changes }, change) {
    dialog.addEventListener("close", redraw);
    const again = button(`Review mine against revision ${now.revision}`, () => start(now, change), "primary");
    return [
      note("bad", h("strong", "Someone else changed this meanwhile."), " Your change was not applied."),
      h("div", overtaken({ ...now, changes })),
      h(".actions", cancel("Keep theirs"), again),
    ];
  }

  function refused(error, basis, change) {
    if (error.status === 412) return conflict(error, change);
    const forcible = error.status === 409 && change.model && !change.force;
    const force =
      forcible && button("Go on anyway", () => start(basis, { ...change, force: true }), "danger");
    return [refusal(error), h(".actions", cancel("Close"), force)];
  }

  function confirmation(answer, basis, change) {
    if (!answer.changes.length) return [hint("That is how it is already."), h(".actions", cancel("Close"))];

    async function onsubmit() {
      try {
        const { body: made } = await send(basis, { ...change, reason: why.value.trim() });
        toast(`Revision ${made.revision} of ${live.name} is live.`);
        redraw();
      } catch (error) {
        if (error.status !== 412) throw error;
        body.load(() => conflict(error, change));
      }
    }

    const help = "It takes effect on the next request, and you can roll it back.";
    return form(
      { onsubmit, actions: [cancel(), submit(verb)] },
      comparison(answer, basis),
      field("Reason", why, help),
    );
  }

  function start(basis, change) {
    body.load(() =>
      send(basis, change, { dry_run: true, ...query }).then(
        (answer) => confirmation(answer.body, basis, change),
        (error) => refused(error, basis, change),
      ),
    );
  }

  start(live, json);
}
