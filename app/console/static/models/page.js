// One model.

import { get, modelPath } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { card, dotted, facts, heading, link, more, notices, tabs, when } from "../ui/parts.js";
import { lossHistory, penaltyPath } from "./charts.js";
import { coefficients } from "./coefficients.js";
import { deployButton } from "./deploy.js";
import { importance } from "./importance.js";
import { modelLink } from "./link.js";
import { quality } from "./quality.js";
import { datasetsOf, modelName, purpose } from "./words.js";

const tableLink = (id) => link(["train", id], h("code", id));

function calibration({ model, dataset, deployment, slope, intercept }) {
  return card(
    { title: "Calibration", about: "The score is another model's, times a slope, plus an intercept." },
    facts([
      ["Original model", modelLink(model)],
      ["Outcomes from", dataset ? tableLink(dataset) : link(["deployments", deployment], deployment)],
      ["Slope", number(slope)],
      ["Intercept", number(intercept)],
    ]),
  );
}

function fitting(model) {
  const { fit, path, dataset } = model;
  const known = (value, format) => (value ?? null) !== null && format(value);
  const pathWords = {
    title: "Penalty path",
    about: "Each strength that was tried. The dotted one was chosen.",
  };
  return [
    fit.calibration && calibration(fit.calibration),
    card(
      { title: "The fit" },
      facts([
        ["Model", h("code", model.id)],
        ["Table", dataset ? dotted(...datasetsOf(model).map(tableLink)) : "None: imported"],
        ["Training rows", known(fit.rows, count)],
        ["Test rows", known(fit.test_rows, count)],
        ["Converged", fit.converged ? "Yes" : "No"],
        ["Iterations", known(fit.iterations, count)],
        ["alpha", known(fit.alpha, number)],
        ["C", known(fit.C, number)],
        ["Power", known(model.power, number)],
        ["Exposure", model.exposure],
        ["AIC", known(fit.aic, number)],
        ["BIC", known(fit.bic, number)],
      ]),
      dataset && more("The request", h("pre", JSON.stringify(model.request, null, 2))),
    ),
    h(
      ".columns",
      path?.length > 1 && card(pathWords, penaltyPath(model)),
      fit.history.length > 1 &&
        card({ title: "Loss history", about: "It levels off as the fit converges." }, lossHistory(fit)),
    ),
  ];
}

const VIEWS = { quality, coefficients: (model) => [importance(model), coefficients(model)], fitting };
const TITLES = { quality: "Quality", coefficients: "Coefficients", fitting: "Fitting" };

export async function render(id, wanted) {
  const model = await get(modelPath(id));
  const view = Object.hasOwn(VIEWS, wanted) ? wanted : "quality";
  const actions = [
    link(["compare", id], "Compare", "button"),
    link(["try", "models", id], "Try it", "button"),
    deployButton(model),
  ];
  const about = dotted(purpose(model), ["made ", when(model.created_at), ` by ${model.created_by}`]);
  return [
    heading({ parent: "Models", title: modelName(model), about, actions }),
    notices(model.warnings),
    tabs(["models", id], TITLES, view),
    VIEWS[view](model),
  ];
}
