// Makes a new deployment of a model.

import { call, deploymentPath } from "../core/api.js";
import { go } from "../core/navigation.js";
import { may } from "../core/session.js";
import { cancel, openDialog } from "../ui/dialog.js";
import { button, checkbox, field, form, input, submit } from "../ui/forms.js";
import { hint, note, toast } from "../ui/parts.js";
import { lacking } from "../ui/states.js";

function deployment(model) {
  const name = input({ required: true, placeholder: "churn" });
  const force = input({ required: true });

  async function onsubmit() {
    const chosen = name.value.trim();
    await call("PUT", deploymentPath(chosen), { json: { model: model.id, force: force.checked } });
    toast(`${chosen} is live.`);
    go("deployments", chosen);
  }

  return form(
    { onsubmit, actions: [cancel(), submit("Deploy")] },
    field(
      "Deployment name",
      name,
      "Applications call it by this name. Letters, digits, dots, dashes and underscores.",
    ),
    !model.converged && checkbox("Deploy it although the fit did not converge", force),
    hint("To put it behind a name that is already live, open that deployment's settings."),
  );
}

export function deployButton(model) {
  const body = () =>
    may("operate") ? deployment(model) : [note("info", lacking("operate")), cancel("Close")];
  return button("Deploy…", () => openDialog("Deploy this model", body()), "primary");
}
