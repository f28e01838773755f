// What every page of a model shares: its heading and tabs or, until it is ready, its progress.

import { all, get, path, send } from "../api.js";
import { action, ask, failure, fill, h } from "../dom.js";
import { day, duration, method, nameOf, plural } from "../format.js";
import { badge, empty } from "../parts.js";
import { go, redraw } from "../route.js";
import { articleTab } from "./article.js";
import { documentsTab } from "./documents.js";
import { emergingTab } from "./emerging.js";
import { manageTab } from "./manage.js";
import { qualityTab } from "./quality.js";
import { topicTab } from "./topic.js";
import { topicsTab } from "./topics.js";
import { trendsTab } from "./trends.js";

const TABS = {
  topics: { title: "Topics", draw: (model, query, id) => (id ? topicTab(model, query, id) : topicsTab(model, query)) },
  article: { title: "Try an article", draw: articleTab },
  documents: { title: "Stories", draw: documentsTab, needsCorpus: true },
  trends: { title: "Trends", draw: trendsTab, needsCorpus: true },
  emerging: { title: "Emerging", draw: emergingTab, needsCorpus: true },
  quality: { title: "Quality", draw: qualityTab },
  manage: { title: "Retrain and publish", draw: (model) => [manageTab(model), h("footer", deleteButton(model))] },
};
const STAGES = {
  queued: "Waiting for a worker",
  preparing: "Reading the documents",
  embedding: "Embedding the documents",
  features: "Weighing the words",
  choosing: "Choosing the number of topics",
  evaluating: "Scoring the topics",
  storing: "Saving",
};

function deleteButton(model) {
  async function remove() {
    if (!(await ask("Delete this model?", h("p", "It will be gone for good. Its documents stay."), "Delete"))) return;
    await send("DELETE", path`/models/${model.id}`);
    go(model.corpus_id ? path`/corpora/${model.corpus_id}` : "/");
  }
  return action("Delete this model", remove, ".quiet");
}

function progress(model) {
  const stage = h("p.lead", { role: "status" });
  const meter = h("progress", { max: 1, "aria-label": "Training" });
  const trouble = h("div");
  function show({ progress: now }) {
    const left = now.eta_seconds > 3 && `, about ${duration(now.eta_seconds)} left`;
    fill(stage, STAGES[now.stage] ?? "Finding topics", left, "…");
    meter.value = now.fraction;
  }
  async function poll() {
    const now = await get(path`/models/${model.id}`, { wait: 0.4 }).catch((error) =>
      void fill(trouble, failure(error))
    );
    if (!card.isConnected) return;
    if (now && !["queued", "running"].includes(now.status)) return redraw();
    if (now) {
      show(now);
      fill(trouble);
    }
    setTimeout(poll, now ? 0 : 2000);
  }
  const card = h(
    "div.card.training",
    stage,
    meter,
    trouble,
    action("Cancel", () => send("POST", path`/models/${model.id}/cancel`)),
  );
  show(model);
  poll();
  return card;
}

function unready(model) {
  if (["queued", "running"].includes(model.status)) return progress(model);
  const back = h("a", { href: path`#/corpora/${model.corpus_id}` }, "Go back to the corpus to try again.");
  return [
    model.error && failure({ message: model.error.detail }),
    empty(model.error ? "Training failed" : "Training was cancelled", back),
    h("footer", deleteButton(model)),
  ];
}

export async function modelPage(query, name, tab = "topics", ...rest) {
  const model = await get(path`/models/${name}`);
  const facts = [
    method(model.algorithm),
    model.num_topics && plural(model.num_topics, "topic"),
    model.num_documents && `trained on ${plural(model.num_documents, "document")}`,
    day(model.created_at),
  ];
  const heading = h(
    "div.heading",
    h("h1", nameOf(model), model.aliases.map((alias) => badge(alias, "good"))),
    h(
      "p.help",
      facts.filter(Boolean).join(" · "),
      model.corpus_id && [" · ", h("a", { href: path`#/corpora/${model.corpus_id}` }, "Its\u00a0corpus")],
      model.pending_documents > 0 && ` · ${plural(model.pending_documents, "new story", "new stories")} being read`,
    ),
  );
  if (model.status !== "ready") return [heading, unready(model)];
  if (!Object.hasOwn(TABS, tab)) throw new Error("A model has no such page.");
  if (TABS[tab].needsCorpus && !model.corpus_id) throw new Error("An imported model has no stories to show.");

  model.topics = await all(path`/models/${model.id}/topics`);
  model.unmerged = model.topics.filter((topic) => topic.merged_into == null);
  model.labels = new Map(model.topics.map((topic) => [topic.id, topic.label]));
  const offered = Object.entries(TABS).filter(([, each]) => model.corpus_id || !each.needsCorpus);
  const tabs = offered.map(([key, each]) =>
    h("a", { href: path`#/models/${name}/${key}`, "aria-current": key === tab && "page" }, each.title)
  );
  const draw = async () => TABS[tab].draw(model, query, ...rest);
  return [heading, h("nav.tabs", { "aria-label": "Model" }, tabs), await draw().catch(failure)];
}
