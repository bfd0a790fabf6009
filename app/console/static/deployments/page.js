// One deployment. Every tab works from the revision that was live when it opened, and says when that has passed.

import { deploymentPath, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { redraw } from "../core/navigation.js";
import { isRegression, KINDS } from "../models/words.js";
import { button } from "../ui/forms.js";
import { dotted, heading, link, note, tabs, when } from "../ui/parts.js";
import { later, polling } from "../ui/states.js";
import { history } from "./history.js";
import { inputs } from "./inputs.js";
import { overtaken } from "./review.js";
import { settings } from "./settings.js";
import { threshold } from "./threshold.js";
import { traffic } from "./traffic.js";

const VIEWS = { threshold, traffic, inputs, history, settings };

function alerts({ name, recent }) {
  const details = () => link(["deployments", name, "inputs"], "See the inputs");
  return recent.attention.map(({ message, columns }) =>
    note("warn", message, " ", columns.length > 0 && details()),
  );
}

export async function render(name, wanted) {
  const live = await get(deploymentPath(name), { effect: !wanted || wanted === "threshold" });
  const names = Object.keys(VIEWS).slice(isRegression(live.kind) ? 1 : 0);
  const view = names.includes(wanted) ? wanted : names[0];
  const titles = Object.fromEntries(names.map((each) => [each, each[0].toUpperCase() + each.slice(1)]));
  const attention = h(".stack", alerts(live));
  const news = h(".stack", { role: "status" });
  let announced = live.etag;

  const staleness = polling(5, async () => {
    const now = await get(deploymentPath(name));
    fill(attention, alerts(now));
    if (now.etag === announced) return;
    announced = now.etag;
    fill(news, note("info.news", h("div", overtaken(now)), button("Show the latest", redraw)));
  });

  const about = dotted(KINDS[live.kind].title, `revision ${live.revision}`, [
    when(live.created_at),
    ` by ${live.created_by}`,
  ]);
  const actions = [
    link(["models", live.model], "Model", "button"),
    link(["try", "deployments", name], "Try it", "button"),
  ];
  return [
    heading({ parent: "Deployments", title: name, about, actions }),
    staleness,
    news,
    attention,
    tabs(["deployments", name], titles, view),
    later(() => VIEWS[view](live)),
  ];
}
