// A training job, from the queue to a model that can be deployed.

import { finished, get, modelPath, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { percent } from "../core/format.js";
import { path } from "../core/navigation.js";
import { may } from "../core/session.js";
import { deployButton } from "../models/deploy.js";
import { headline } from "../models/metrics.js";
import { datasetsOf, purpose } from "../models/words.js";
import { form, submit } from "../ui/forms.js";
import { card, heading, hint, link, note, notices } from "../ui/parts.js";
import { later } from "../ui/states.js";

async function outcome(job) {
  const back = h(".actions", link(["train", datasetsOf(job.request)[0]], "Back to the table", "button"));
  if (job.status === "cancelled") return card({ title: "Training was cancelled" }, back);
  if (job.status === "failed") return card({ title: "Training failed" }, note("bad", job.error.detail), back);
  const model = await get(modelPath(job.model));
  const actions = [deployButton(model), link(["models", model.id], "Look at the model", "button")];
  return card(
    { title: "The model is ready" },
    headline(model),
    notices(model.warnings),
    h(".actions", actions),
  );
}

export async function render(id) {
  const job = await get(`v1/jobs/${path(id)}`);
  const bar = h("progress", { "aria-label": "Progress" });
  const status = hint();
  const onsubmit = () => post(`v1/jobs/${path(id, "cancel")}`);
  const stop = may("train") && form({ onsubmit, actions: submit("Cancel training", "") });
  const running = card({ title: "Training", about: "It goes on if you leave this page." }, bar, status, stop);

  function show({ status: state, progress }) {
    if (progress) bar.value = progress;
    fill(status, state === "queued" ? "Waiting for a free trainer" : `${percent(progress)} done`);
  }

  const result = later(
    async () => outcome(await finished(job, show)),
    () => {
      running.remove();
      result.hidden = false;
    },
  );
  result.hidden = true;
  return [
    heading({ parent: "Train", title: job.request.name ?? "New model", about: purpose(job.request) }),
    running,
    result,
  ];
}
