// Charts. Plotly is fetched when the first is drawn. It reads markup in labels, so titles and legends are
// elements of our own, and the little text that it does get is escaped.

import { fill, h } from "../core/dom.js";
import { visitSignal } from "../core/navigation.js";
import { hint } from "./parts.js";

const LIBRARY = "../plotly.js"; // Served from the installed wheel.
const CONFIG = { displayModeBar: false, typesetMath: false, doubleClick: false, showTips: false };
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

const plain = (text) => String(text ?? "").replace(/[&<>]/g, (character) => ENTITIES[character]);

export const seriesColor = (at) => `series-${(at % 8) + 1}`;

/** A colour of the theme, as it is now. */
export function color(name, opacity = 1) {
  const probe = document.body.appendChild(h("i", { style: { color: `var(--${name})` } }));
  const channels = getComputedStyle(probe)
    .color.match(/[\d.]+/g)
    .slice(0, 3);
  probe.remove();
  return `rgba(${channels}, ${opacity})`;
}

/** [text, colour] pairs. */
export const legend = (entries) =>
  h(
    "ul.legend",
    entries.map(([text, name]) => h("li", { style: { "--swatch": `var(--${name})` } }, text)),
  );

/** A dotted reference line. */
export const guide = (x0, y0, x1, y1, placing) => ({
  ...{ type: "line", x0, y0, x1, y1, ...placing },
  line: { color: color("faint"), width: 1.5, dash: "dot" },
});

export const line = (x, y, name = "accent", rest = {}) => ({
  ...{ x, y, mode: "lines", line: { color: color(name), width: 2 } },
  ...rest,
});

function themed({ xaxis, yaxis, ...layout }) {
  const axis = { fixedrange: true, zeroline: false, gridcolor: color("line"), automargin: true, nticks: 6 };
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: color("muted") };
  return {
    font,
    margin: { l: 40, r: 16, t: 8, b: 24 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    showlegend: false,
    dragmode: false,
    hoverlabel: {
      bgcolor: color("ink"),
      bordercolor: color("ink"),
      font: { ...font, color: color("surface") },
    },
    xaxis: { ...axis, showgrid: false, showline: true, linecolor: color("edge"), ...xaxis },
    yaxis: { ...axis, ticklabelstandoff: 6, ...yaxis },
    ...layout,
  };
}

/** `figure()` gives { traces, layout }. It is asked again for a new theme or width, and on `redraw()`. */
export function chart({ about, x, y, key, style = "" }, figure) {
  const plot = h(`.plot.${style}`, { role: "img", "aria-label": about });
  const signal = visitSignal();

  async function redraw() {
    const loaded = await import(LIBRARY).catch(() => null);
    if (!loaded) return fill(plot, hint("The chart library did not load. Reload the page to try again."));
    if (!plot.clientWidth) return;
    const { traces, layout = {} } = figure();
    const size = { width: plot.clientWidth, height: plot.clientHeight };
    const safe = traces.map((trace) => ({ ...trace, name: plain(trace.name), text: trace.text?.map(plain) }));
    await globalThis.Plotly.react(plot, safe, themed({ ...layout, ...size }), CONFIG);
  }

  const observer = new ResizeObserver(redraw);
  observer.observe(plot);
  addEventListener("themechange", redraw, { signal });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    globalThis.Plotly?.purge(plot);
  });
  const top = (y || key) && h(".chart-top", h("span", y), key && legend(key));
  return Object.assign(h("figure.chart", top, plot, x && h("figcaption", x)), { redraw });
}
