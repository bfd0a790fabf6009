// A window on a deployment's traffic, kept fresh.

import { deploymentPath, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { select } from "../ui/forms.js";
import { card, hint, link } from "../ui/parts.js";
import { empty, later, polling } from "../ui/states.js";

const HOUR = 3_600_000;
const WINDOWS = [
  [1, "Last hour"],
  [24, "Last 24 hours"],
  [24 * 7, "Last 7 days"],
  [24 * 30, "Last 30 days"],
  [24 * 365, "Last year"],
];

/**
 * `show(traffic, extra)` fills `content` in place, so that a refresh does not flicker. `traffic.span` is the
 * window, and `extra` is what `fetchExtra` got at the same time.
 */
export function watch(live, content, show, fetchExtra) {
  const period = select(WINDOWS, { ariaLabel: "Period", value: sessionStorage.getItem("hours") ?? 24 });
  const text = "Figures appear within seconds of the first prediction.";
  const quiet = card(
    {},
    empty("No traffic in this period", text, link(["try", "deployments", live.name], "Try it", "button")),
  );
  const body = h(".stack", quiet, content);

  async function refresh() {
    const hours = period.value;
    const span = [Date.now() - hours * HOUR, Date.now()];
    const [traffic, extra] = await Promise.all([
      get(deploymentPath(live.name, "traffic"), { since: new Date(span[0]).toISOString() }),
      fetchExtra?.(),
    ]);
    if (hours !== period.value) return body;
    quiet.hidden = traffic.rows + traffic.refused + traffic.dropped > 0;
    content.hidden = !quiet.hidden;
    show({ ...traffic, span }, extra);
    return body;
  }

  const frame = later(refresh);
  period.onchange = () => {
    sessionStorage.setItem("hours", period.value);
    frame.load(refresh);
  };
  return [h(".actions", period, hint("Refreshes every 10 seconds")), polling(10, refresh), frame];
}
