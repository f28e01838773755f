// Models side by side.

import { all, get, path, withQuery } from "../api.js";
import { field, form, h, select } from "../dom.js";
import { dayAndTime, method, nameOf, percent, plural, score, whole } from "../format.js";
import { badge, empty, table, topicLink } from "../parts.js";
import { go } from "../route.js";
import { SCORES } from "./quality.js";

const MOST_TOPICS = 30;

export async function comparePage(query) {
  const ready = (await all("/models")).filter((model) => model.status === "ready").reverse();
  const named = query.get("models")?.split(",") ??
    ready.filter((model) => model.corpus_id === ready[0].corpus_id).slice(0, 3).map((model) => model.id);
  const models = named.flatMap((id) => ready.filter((model) => model.id === id));
  const heading = h("h1", "Models side by side");
  if (!ready.length) return [heading, empty("No models yet", h("a", { href: "#/" }, "Drop a file to train one."))];

  const [metrics, topics] = await Promise.all([
    Promise.all(models.map((model) => get(path`/models/${model.id}/metrics`))),
    Promise.all(models.map((model) => all(path`/models/${model.id}/topics`))),
  ]);
  const showing = (list) => withQuery("/compare", { models: list.map((model) => model.id).join() || "none" });
  const facts = (model) => [method(model.algorithm), plural(model.num_topics, "topic"), dayAndTime(model.created_at)];
  const others = ready.filter((model) => !models.includes(model)).map((
    model,
  ) => [
    model.id,
    `${nameOf(model)} (${facts(model).join(", ")})`,
  ]);
  const adder = others.length > 0 &&
    form(
      "form.row.compact",
      ({ id }) => go(showing([...models, { id }])),
      field("Add a model", select({ name: "id" }, others)),
      h("button", "Add"),
    );
  const header = (model) =>
    h(
      "span",
      h("a.strong", { href: path`#/models/${model.id}` }, nameOf(model)),
      model.aliases.map((alias) => badge(alias, "good")),
      " ",
      h(
        "a",
        { href: `#${showing(models.filter((each) => each !== model))}`, "aria-label": `Remove ${nameOf(model)}` },
        "×",
      ),
    );
  const largest = (model, at) =>
    h(
      "ol.brief",
      topics[at].toSorted((a, b) => b.share - a.share).slice(0, MOST_TOPICS).map((topic) =>
        h("li", h("small", `${percent(topic.share)} `), topicLink(model, topic.id, topic.label))
      ),
    );
  const rows = [
    ["Made", ...models.map((model) => dayAndTime(model.created_at))],
    ["Method", ...models.map((model) => method(model.algorithm))],
    ["Topics", ...models.map((model) => whole(model.num_topics))],
    ["Documents", ...models.map((model) => whole(model.num_documents))],
    ...SCORES.filter(([, find]) => metrics.some((each) => find(each) != null)).map((
      [name, find, help],
    ) => [[name, h("p.help", help)], ...metrics.map((each) => score(find(each)))]),
    ["Largest topics", ...models.map(largest)],
  ];
  return [
    heading,
    h("p.lead", "Scores compare fairly only on the same documents. Read the topics too: no score knows what you need."),
    adder,
    models.length > 0 && h("div.versus", table(["", ...models.map(header)], rows)),
  ];
}
