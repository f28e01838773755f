// How good a model is, with a line on how to read each thing.

import { get, path } from "../api.js";
import { chart, COLOURS, line, themed } from "../charts.js";
import { h, later, prose } from "../dom.js";
import { percent, score, whole } from "../format.js";
import { bar, figures, flags, notes, section, table, topicLink } from "../parts.js";
import { groupTable } from "../shares.js";

/** Each score's name, how to find it, and how to read it. */
export const SCORES = [
  [
    "Coherence",
    (metrics) => metrics.coherence.npmi,
    "How often a topic's top words appear together. Above 0.1 is good for articles.",
  ],
  ["Diversity", (metrics) => metrics.diversity, "1 means that no two topics share a top word."],
  ["Agreement with labels", (metrics) => metrics.external?.v_measure, "From 0, unrelated, to 1, the same grouping."],
  ["Accuracy", (metrics) => metrics.accuracy, "The share of unseen stories that got the right label."],
  [
    "Perplexity",
    (metrics) => metrics.heldout_perplexity,
    "Surprise at unseen words. Lower is better, on one vocabulary.",
  ],
  ["Silhouette", (metrics) => metrics.silhouette, "How far apart the clusters are. Text seldom passes 0.3."],
];
const CURVES = {
  merit: ["Merit", "All things considered. Higher is better."],
  heldout_perplexity: ["Perplexity", "Lower is better. Look for where it levels off."],
  npmi: ["Coherence", "Higher is better."],
  wcss: ["Spread within clusters", "It always falls. Look for the bend."],
  silhouette: ["Silhouette", "Higher is better."],
  bic: ["BIC", "Lower is better."],
  stability: ["Stability", "How far two halves of the corpus agree."],
};

function convergence(model, { trace }) {
  const isLikelihood = trace[0].log_likelihood != null;
  const points = trace.slice(0, model.algorithm === "lda" && trace.length > 3 ? -1 : undefined); // The last takes in more documents.
  const help = "The line should level off. If it is still steep at the end, train with more iterations.";
  const curve = line(points.map((each) => each.iteration), points.map((each) => each.log_likelihood ?? each.loss));
  return section(
    "Convergence",
    help,
    chart("Fit by iteration", [curve], {
      height: 220,
      x: { title: { text: "Iteration" } },
      y: { title: { text: isLikelihood ? "Log-likelihood" : "Loss" } },
    }),
  );
}

function choice({ chosen, reason, candidates }) {
  const numbers = candidates.map((each) => each.num_topics);
  const shapes = [{
    type: "line",
    x0: chosen,
    x1: chosen,
    yref: "paper",
    y0: 0,
    y1: 1,
    line: { color: themed("--muted"), width: 1, dash: "dot" },
  }];
  const curves = Object.entries(CURVES).filter(([key]) => candidates.some((each) => each[key] != null));
  return section(
    `Why ${chosen} topics`,
    prose(reason),
    h(
      "div.multiples",
      curves.map(([key, [name, help]]) =>
        h(
          "div",
          h("h3", name),
          h("p.help", help),
          chart(`${name} by number of topics`, [line(numbers, candidates.map((each) => each[key]))], {
            height: 190,
            shapes,
            x: { title: { text: "Topics" } },
          }),
        )
      ),
    ),
  );
}

function byTopic(model, metrics) {
  const scored = metrics.per_topic.toSorted((a, b) => b.npmi - a.npmi);
  const largest = Math.max(...scored.map((each) => Math.abs(each.npmi)));
  const topics = new Map(model.topics.map((topic) => [topic.id, topic]));
  const rows = scored.map((
    each,
  ) => [
    [topicLink(model, each.id, each.label), flags(topics.get(each.id))],
    bar(Math.abs(each.npmi) / largest, COLOURS[each.npmi < 0 ? 1 : 0]),
    score(each.npmi),
    percent(each.exclusivity),
    whole(each.num_documents),
  ]);
  return section(
    "Coherence by topic",
    "Look at the lowest first: their words may not belong together. A topic's own words are those that the others do not use.",
    h("div.tall", table(["Topic", "", "#Coherence", "#Own words", "#Stories"], rows)),
  );
}

async function againstLabels(model) {
  return h("div.tall", groupTable(model, await get(path`/models/${model.id}/trends`, { by: "label" })));
}

export async function qualityTab(model) {
  const [metrics, selection] = await Promise.all(
    ["metrics", "selection"].map((name) => get(path`/models/${model.id}/${name}`)),
  );
  return [
    figures(SCORES.map(([name, find, help]) => find(metrics) != null && [name, score(find(metrics)), help])),
    h("p", h("a", { href: path`#/compare?models=${model.id}` }, "Compare with other models →")),
    selection.candidates.length > 1 && choice(selection),
    metrics.trace.length > 1 && convergence(model, metrics),
    metrics.coherence.npmi != null && byTopic(model, metrics),
    metrics.per_label &&
    section(
      "By label",
      "Precision is how often a tag is right, and recall how often it is given when it should be.",
      table(
        ["Label", "#Precision", "#Recall", "#Stories tested"],
        metrics.per_label.map((
          each,
        ) => [each.label, percent(each.precision), percent(each.recall), whole(each.support)]),
      ),
    ),
    metrics.external && model.corpus_id &&
    section(
      "Topics against your labels",
      "Each column is one label's stories, shared among the topics. One dark cell in a row means that the topic keeps to one label.",
      later(() => againstLabels(model)),
    ),
    notes(metrics.notes.filter((note) => !note.includes("is null"))),
  ];
}
