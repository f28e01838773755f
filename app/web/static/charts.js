// Charts, by Plotly, which is loaded when the first one is needed.

import { failure, fill, h } from "./dom.js";

export const COLOURS = ["#2f6690", "#c8553d", "#3a8a63", "#8e5ea2", "#c08a1e", "#2a9aa0", "#b5487a", "#6b7a35"];
export const colour = (at) => COLOURS[at % COLOURS.length];
export const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name).trim();

/** Plotly reads tags in its strings, and %{...} in its templates. */
export const plain = (text) => String(text).replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);

let library = null;

function load() {
  library ??= new Promise((onload, reject) => {
    function onerror() {
      library = null;
      reject(new Error("The chart library could not be loaded."));
    }
    document.head.append(h("script", { src: "static/plotly/plotly.min.js", onload, onerror }));
  });
  return library;
}

/** `label` describes it for a screen reader, and `onpoint` gets the `customdata` of a point that is clicked. */
export function chart(label, traces, { height = 280, x = {}, y = {}, onpoint, ...layout } = {}) {
  const node = h("div.chart", { role: "img", "aria-label": label, style: { height: `${height}px` } });
  const axis = {
    automargin: true,
    zeroline: false,
    fixedrange: true,
    gridcolor: themed("--rule"),
    linecolor: themed("--rule"),
  };
  const settings = {
    height,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { family: themed("--sans"), size: 12, color: themed("--muted") },
    hoverlabel: {
      bgcolor: themed("--card"),
      bordercolor: themed("--rule"),
      font: { color: themed("--ink") },
      align: "left",
    },
    showlegend: false,
    xaxis: { ...axis, showgrid: false, showline: true, ...x },
    yaxis: { ...axis, ...y },
    ...layout,
  };
  // It can be measured only once it is on the page, and must be again whenever its width changes.
  const watcher = new ResizeObserver(async () => {
    if (!node.isConnected) return node.layout && watcher.disconnect();
    try {
      await load();
      if (!node.clientWidth || node.layout?.width === node.clientWidth) return;
      await Plotly.newPlot(node, traces, { ...settings, width: node.clientWidth }, { displayModeBar: false });
      if (onpoint) node.on("plotly_click", ({ points }) => onpoint(points[0].customdata));
    } catch (error) {
      fill(node, failure(error));
    }
  });
  watcher.observe(node);
  return node;
}

export const line = (x, y, more = {}) => ({
  x,
  y,
  mode: "lines+markers",
  line: { color: COLOURS[0], width: 2 },
  marker: { size: 4 },
  name: "",
  ...more,
});
