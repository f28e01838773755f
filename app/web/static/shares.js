// Topics' shares over time and across groups, from a reply of /trends.

import { get, path } from "./api.js";
import { chart, colour, plain } from "./charts.js";
import { h } from "./dom.js";
import { day, percent, whole } from "./format.js";
import { table, topicLink } from "./parts.js";
import { go } from "./route.js";

const MOST_GROUPS = 30;
const MOST_WEEKS = 120;
const MOST_TICKS = 8;
const WEEK_MILLISECONDS = 7 * 24 * 3600 * 1000;

/** By week or, where that would be too many points to read, by month. */
export async function legibleTrends(model, filters) {
  const by = (period) => get(path`/models/${model.id}/trends`, { ...filters, period });
  const weekly = await by("week");
  return weekly.buckets.length > MOST_WEEKS ? by("month") : weekly;
}

/** A band for each unbroken run of periods, so that a gap stays one. */
function bands(periods, points, fillcolor) {
  const runs = [[]];
  points.forEach((point, at) => (point.share == null ? runs.push([]) : runs.at(-1).push(at)));
  const outline = (upper, lower) =>
    runs.filter((run) => run.length).flatMap((run) => [...run.map(upper), ...run.toReversed().map(lower), null]);
  const x = outline((at) => periods[at], (at) => periods[at]);
  const y = outline((at) => points[at].upper, (at) => points[at].lower);
  return { x, y, fill: "toself", mode: "lines", fillcolor, line: { width: 0 }, hoverinfo: "skip" };
}

/** For a period between two gaps, whose band has no width. */
function whiskers(points, color) {
  const reach = (edge) =>
    points.map((
      point,
      at,
    ) => ((points[at - 1]?.share ?? points[at + 1]?.share) == null ? Math.abs(point[edge] - point.share) : null));
  return { array: reach("upper"), arrayminus: reach("lower"), color, width: 0, thickness: 4 };
}

function hoverText(label, point, bucket) {
  return [
    `<b>${plain(label)}</b>`,
    `From ${day(bucket.period)}: ${percent(point.share)} (${percent(point.lower)} to ${percent(point.upper)})`,
    `Leads ${whole(point.count)} of ${whole(bucket.num_documents)} stories`,
  ].join("<br>");
}

export function trendChart(trends, series, height) {
  const periods = trends.buckets.map((bucket) => bucket.period);
  const lines = series.map(({ label, points }, at) => ({
    x: periods,
    y: points.map((point) => point.share),
    text: points.map((point, row) => hoverText(label, point, trends.buckets[row])),
    customdata: points.map((point) => point.documents),
    error_y: whiskers(points, `${colour(at)}55`),
    hoverinfo: "text",
    mode: "lines+markers",
    line: { color: colour(at), width: 2 },
    marker: { size: periods.length > 60 ? 3 : 6 },
  }));
  const shading = series.map(({ points }, at) =>
    bands(periods, points, `${colour(at)}${series.length > 2 ? "12" : "24"}`)
  );
  // One thin period's interval would otherwise flatten every line.
  const [highest, widest] = ["share", "upper"].map((name) =>
    series.flatMap((each) => each.points).reduce((most, point) => Math.max(most, point[name]), 0.01)
  );
  const y = { tickformat: highest < 0.05 ? ".1%" : ".0%", range: [0, 1.04 * Math.min(widest, 1.8 * highest)] };
  // Plotly's own weekly ticks fall on Sundays.
  const mondays = trends.period === "week" &&
    { tick0: periods[0], dtick: WEEK_MILLISECONDS * Math.ceil(periods.length / MOST_TICKS) };
  const x = { type: "date", ...mondays };
  return chart("Share of coverage over time", [...shading, ...lines], { height, x, y, onpoint: go });
}

const pointLink = (
  point,
  text,
) => (point.share == null
  ? "–"
  : h("a", { href: `#${point.documents}`, title: `Leads ${whole(point.count)} stories` }, text));

export function trendTable(trends, series) {
  const cell = (point) =>
    pointLink(point, [percent(point.share), h("small", ` ${percent(point.lower)}–${percent(point.upper)}`)]);
  const rows = trends.buckets.map((
    bucket,
    at,
  ) => [day(bucket.period), whole(bucket.num_documents), ...series.map(({ points }) => cell(points[at]))]);
  return h(
    "details.fold",
    h("summary", "The numbers"),
    table(["From", "#Stories", ...series.map(({ label }) => `#${label}`)], rows),
    h("p.help", trends.method.replaceAll("`", "")),
  );
}

/** Topics against the largest groups, each topic beside the group in which it is strongest. */
export function groupTable(model, trends) {
  const columns = [...trends.buckets.keys()].sort((a, b) =>
    trends.buckets[b].num_documents - trends.buckets[a].num_documents
  ).slice(0, MOST_GROUPS);
  const rows = trends.topics.map((topic) => {
    const shares = columns.map((at) => topic.points[at].share);
    return { topic, peak: Math.max(...shares), home: shares.indexOf(Math.max(...shares)) };
  });
  const peak = Math.max(...rows.map((row) => row.peak));
  const cell = (point) =>
    h(
      "span.heat",
      { style: { "--share": Math.sqrt(point.share / peak) } },
      pointLink(point, point.share < 0.0005 ? "·" : percent(point.share)),
    );
  const headers = columns.map((at) =>
    h("span.upright", trends.buckets[at].group, h("small", ` ${whole(trends.buckets[at].num_documents)}`))
  );
  const cells = rows.sort((a, b) => a.home - b.home || b.peak - a.peak).map((
    { topic },
  ) => [topicLink(model, topic.id, topic.label), ...columns.map((at) => cell(topic.points[at]))]);
  return h(
    `div.matrix.${columns.length > 9 ? "wide" : "narrow"}`,
    table(["Topic", ...headers], cells),
    trends.buckets.length > MOST_GROUPS &&
      h("p.help", `The ${MOST_GROUPS} largest of ${trends.buckets.length} groups.`),
  );
}
