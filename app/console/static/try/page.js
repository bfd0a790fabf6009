// Try it: one row, sent as an application would send it.

import { all, explain, get, modelPath, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { go, path } from "../core/navigation.js";
import { may, session } from "../core/session.js";
import { modelName } from "../models/words.js";
import { field, form, input, optionsOf, submit } from "../ui/forms.js";
import { card, heading, hint, link } from "../ui/parts.js";
import { empty, later } from "../ui/states.js";
import { answer } from "./answer.js";
import { curl } from "./curl.js";
import { rowFields } from "./fields.js";

const TYPES = { FP64: "number", BOOL: "boolean", BYTES: "category" };

async function inputsOf(collection, name) {
  if (!may("read")) {
    const { inputs } = await get(`v2/models/${path(name)}`);
    return inputs.map(({ name, datatype }) => ({ name, type: TYPES[datatype] }));
  }
  const id = collection === "models" ? name : (await get(`v1/deployments/${path(name)}`)).model;
  return (await get(modelPath(id))).inputs;
}

async function trial(collection, name) {
  const url = `v1/${path(collection, name, "predict")}`;
  const row = rowFields(await inputsOf(collection, name));
  const command = curl(url, () => ({ instances: [row.read()], explain: true }));
  const waiting = () => empty("No prediction yet", "Fill in the row, then press Predict.");
  const result = h(".stack", { ariaLive: "polite" }, waiting());

  async function onsubmit() {
    const instance = row.read();
    fill(result, waiting());
    fill(result, answer(await post(url, { instances: [instance], explain: true }), instance));
    result.parentElement.scrollIntoView({ block: "nearest" });
  }

  const counted = collection === "deployments" && hint("This counts in the deployment's traffic.");
  const fields = form({ onsubmit, actions: [submit("Predict"), counted] }, row.element);
  fields.oninput = () => {
    command.refresh();
    result.classList.add("outdated");
  };
  fields.addEventListener("submit", () => result.classList.remove("outdated"));
  return h(
    ".split",
    card({ title: "The row" }, fields),
    card({ title: "The answer", style: "beside" }, result),
    command.element,
  );
}

/** A key that may only predict cannot list anything, so it names its deployment. */
function askName(name) {
  const box = input({ required: true, value: name });
  const onsubmit = () => go("try", "deployments", box.value.trim());
  return card(
    {},
    form({ onsubmit, actions: submit("Open", "") }, h(".fields.roomy", field("Deployment name", box))),
  );
}

/** What may be asked, as [collection, [id, text] pairs]. */
async function choices() {
  if (!may("read")) return [["deployments", session.me.deployments.map((name) => [name, name])]];
  const [deployments, models] = await Promise.all([all("v1/deployments"), all("v1/models")]);
  return [
    ["deployments", deployments.map(({ name }) => [name, name])],
    ["models", models.map((model) => [model.id, modelName(model)])],
  ].filter(([, items]) => items.length);
}

function picker(groups, chosen) {
  const group = ([label, items]) =>
    h(
      "optgroup",
      { label: label === "models" ? "Models" : "Deployments" },
      optionsOf(items.map(([id, text]) => [`${label}/${id}`, text])),
    );
  const onchange = ({ target }) => go("try", ...target.value.split("/"));
  return h("select", { ariaLabel: "What to ask", value: chosen.join("/"), onchange }, groups.map(group));
}

export async function render(...chosen) {
  const head = (actions) =>
    heading({ title: "Try it", about: "Send one row, and see why it gets its answer.", actions });
  if (!may("read") && !session.me.deployments) {
    return [head(), askName(chosen[1]), chosen[1] && later(() => trial(...chosen))];
  }
  if (chosen[1]) {
    // The row does not wait for the list of all that could be asked instead.
    const alone = [chosen[0], [[chosen[1], chosen[1]]]];
    const place = h("div", picker([alone], chosen));
    const offer = async () => fill(place, picker(await choices(), chosen));
    return [
      head(place),
      later(
        () => trial(...chosen),
        () => offer().catch(explain),
      ),
    ];
  }
  const groups = await choices();
  if (!groups.length) {
    const start = may("train") && link(["train"], "Train a model", "button.primary");
    return [head(), card({}, empty("Nothing to try yet", "There is no model to ask.", start))];
  }
  const [[collection, [[name]]]] = groups;
  return [head(picker(groups, [collection, name])), later(() => trial(collection, name))];
}
