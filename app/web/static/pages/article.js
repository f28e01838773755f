// A pasted article: its mixture, its words by topic, and related stories.

import { path, send } from "../api.js";
import { colour } from "../charts.js";
import { fill, form, h, later } from "../dom.js";
import { percent, score } from "../format.js";
import { bar, empty, figures, section, story, topicLink } from "../parts.js";

const LOOK_AHEAD = 600;
const SPACED = String.raw`[[\p{L}\p{N}]--\p{Script=Han}]`;

/** The model's words come in reading order, but folded and without the stop words between, so each is looked for. */
function coloured(text, assignments, tags) {
  const pieces = [];
  const patterns = new Map();
  let done = 0;
  let misses = 0;
  for (const { word, topic } of assignments) {
    if (!patterns.has(word)) {
      const body =
        word.match(/\p{Script=Han}|[[\p{L}\p{N}\p{M}]--\p{Script=Han}]+/gv)?.join(String.raw`[^\p{L}\p{N}]{0,3}`) ??
          "$^";
      patterns.set(
        word,
        new RegExp(
          /\p{Script=Han}/u.test(word) ? body : `(?<!${SPACED})${body}(?!${SPACED})`,
          word === word.toLowerCase() ? "iv" : "v",
        ),
      );
    }
    // A word may be spelled otherwise, so the search is near. Misses in a row mean a long stretch of no words.
    const found = patterns.get(word).exec(text.slice(done, done + LOOK_AHEAD * 4 ** misses));
    misses = found ? 0 : Math.min(misses + 1, 4);
    if (!found) continue;
    const rank = tags.findIndex((tag) => tag.id === topic);
    pieces.push(
      text.slice(done, done + found.index),
      rank < 0 ? found[0] : h("mark", { title: tags[rank].label, style: { "--colour": colour(rank) } }, found[0]),
    );
    done += found.index + found[0].length;
  }
  return h("p.article.whole", { dir: "auto" }, pieces, text.slice(done));
}

async function related(model, text) {
  const { items } = await send("POST", path`/models/${model.id}/similar`, { text, limit: 6 });
  return items.length ? items.map((item) => story(model, item)) : h("p.help", "No story shares its words.");
}

async function reading(model, text) {
  const result = await send("POST", path`/models/${model.id}/infer`, { text, assignments: true });
  if (result.status !== "ok") {
    return empty("The model knows none of these words", "Try an article in the corpus's own language.");
  }
  const tag = (each, rank) =>
    h(
      "li",
      h(
        "div.line",
        h("h3", topicLink(model, each.id, each.label)),
        h("span.number", result.theta ? percent(each.weight) : score(each.weight)),
      ),
      bar(Math.abs(each.weight), colour(rank)),
      h("p.words", each.words.join(", ")),
    );
  const reason = result.notes[0]?.replace(/^`topics` is empty: (.)/, (_, first) => first.toUpperCase());
  return h(
    "div.columns",
    section(
      "Its words",
      result.topics.length > 0 && "Each is coloured by the topic that it most likely came from.",
      coloured(text, result.assignments, result.topics),
    ),
    h(
      "div",
      section(
        "Its topics",
        null,
        result.topics.length ? h("ol.topics", result.topics.map(tag)) : empty("No tag", reason),
        figures([["Words known", percent(result.coverage)], [
          "Novelty",
          percent(result.novelty),
          "How many typical stories fit the model better.",
        ]]),
      ),
      model.corpus_id && section(
        "Related stories",
        null,
        later(() => related(model, text)),
      ),
    ),
  );
}

/** The last article, so that Back returns to it and another model can be tried on it. */
let pasted = "";

export function articleTab(model) {
  const result = h("div");
  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form.requestSubmit();
  const text = h("textarea", {
    name: "text",
    rows: 7,
    required: true,
    dir: "auto",
    placeholder: "Paste an article here. It is not stored.",
    "aria-label": "Article",
    onkeydown,
  });
  const paste = form(
    "form",
    async () => fill(result, await reading(model, pasted = text.value)),
    text,
    h("button.primary", "Find its topics"),
  );
  if ((text.value = pasted)) fill(result, later(() => reading(model, pasted)));
  return [paste, result];
}
