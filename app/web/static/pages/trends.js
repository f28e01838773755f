// Coverage over time, or compared across desks.

import { all, get, path } from "../api.js";
import { colour, COLOURS } from "../charts.js";
import { field, fill, h, later, select } from "../dom.js";
import { badge, empty, notes, section } from "../parts.js";
import { current, remember } from "../route.js";
import { groupTable, legibleTrends, trendChart, trendTable } from "../shares.js";

const USUAL_LINES = 4;
const OWN_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

function overTime(model, trends) {
  const share = new Map(model.topics.map((topic) => [topic.id, topic.share]));
  const topics = trends.topics.toSorted((a, b) =>
    (a.direction === "steady") - (b.direction === "steady") || share.get(b.id) - share.get(a.id)
  );
  const named = current().query.get("topics")?.split(",").map(Number);
  let chosen = named ? named.flatMap((id) => topics.filter((topic) => topic.id === id)) : topics.slice(0, USUAL_LINES);
  const picture = h("div");
  const boxes = topics.map((topic) => h("input", { type: "checkbox", onchange: () => toggle(topic) }));

  function toggle(topic) {
    chosen = chosen.includes(topic)
      ? chosen.filter((each) => each !== topic)
      : [...chosen, topic].slice(-COLOURS.length);
    remember({ topics: chosen.map((each) => each.id).join() });
    draw();
  }
  function draw() {
    topics.forEach((topic, at) => {
      boxes[at].checked = chosen.includes(topic);
      boxes[at].style.accentColor = colour(chosen.indexOf(topic)) ?? "";
    });
    fill(
      picture,
      chosen.length
        ? [trendChart(trends, chosen, 420), trendTable(trends, chosen)]
        : empty("No topic is chosen", "Tick one to draw it."),
    );
  }
  draw();
  const choices = topics.map((topic, at) =>
    h(
      "label",
      boxes[at],
      h("span", topic.label),
      topic.direction !== "steady" && badge(topic.direction, topic.direction),
    )
  );
  return section(
    `Share of each ${trends.period}'s coverage`,
    "Bands are 95% intervals, and a period with no stories is a gap. Click a point for its stories.",
    h("div.columns.chosen", picture, h("div.choices", { role: "group", "aria-label": "Topics to draw" }, choices)),
  );
}

export async function trendsTab(model, query) {
  const sample = await all(path`/corpora/${model.corpus_id}/documents`, { limit: 50 });
  const keys = new Set(sample.flatMap((each) => Object.keys(each.metadata ?? {}).map((key) => `metadata.${key}`)));
  if (sample.some((each) => each.label)) keys.add("label");
  if (query.get("by")) keys.add(query.get("by"));
  const views = [
    ["", "Over time"],
    ...["day", "week", "month", "year"].map((period) => [period, `By ${period}`]),
    ...[...keys].map((key) => [key, `By ${key.replace("metadata.", "")}`]),
  ];
  const isUndated = !sample.some((each) => each.date);
  const view = select({
    value: query.get("by") ?? query.get("period") ?? ((isUndated && [...keys][0]) || ""),
    onchange: () => box.reload(),
  }, views);
  const date = (name) => h("input", { type: "date", value: query.get(name), onchange: () => box.reload() });
  const from = date("from");
  const to = date("to");
  // UTC comes first: a date that was written without a zone keeps its day there alone.
  const timezone = query.get("timezone") ?? "UTC";
  const zones = new Set(["UTC", OWN_ZONE, timezone]);
  const zone = select({ value: timezone, onchange: () => box.reload() }, [...zones]);

  const box = later(async () => {
    const by = keys.has(view.value) ? view.value : null;
    const wanted = { by, period: by ? null : view.value, from: from.value, to: to.value, timezone: zone.value };
    if (view.isConnected) remember(wanted);
    const trends = await (view.value ? get(path`/models/${model.id}/trends`, wanted) : legibleTrends(model, wanted));
    if (!trends.buckets.length) {
      return empty(
        by ? "No story has that field" : "No dated stories here",
        by
          ? "Choose another view."
          : "Trends need a date on each story. Widen the dates, or upload a file that has a date column.",
      );
    }
    return [
      by
        ? section(
          "Share of each group's coverage",
          "Each column is one group's stories. Click a figure for those that the topic leads.",
          groupTable(model, trends),
        )
        : overTime(model, trends),
      notes(trends.notes),
    ];
  });
  return [
    h(
      "div.row.compact",
      field("View", view),
      field("From", from),
      field("To", to),
      zones.size > 1 && field("Time zone", zone),
    ),
    box,
  ];
}
