import { get, path } from "../api.js";
import { h } from "../dom.js";
import { plural } from "../format.js";
import { empty, notes, section, story } from "../parts.js";
import { redraw } from "../route.js";
import { dropZone, howItWasRead } from "../upload.js";

const AT_ONCE = 8;

function group(model, { words, unseen_words: unseen, document_ids: ids }) {
  const stories = h("div");
  const headlines = new Set();
  let shown = 0;
  async function more() {
    const next = ids.slice(shown, shown += AT_ONCE);
    button.disabled = true;
    const found = await Promise.all(
      next.map((id) => get(path`/corpora/${model.corpus_id}/documents/${id}`).catch(() => ({ id }))),
    );
    for (const item of found) {
      if (!item.title || !headlines.has(item.title)) stories.append(story(model, item));
      headlines.add(item.title);
    }
    button.disabled = false;
    button.hidden = shown >= ids.length;
  }
  const button = h("button.quiet", { onclick: more, hidden: true }, "More stories");
  more();
  return h(
    "div.card",
    h(
      "div.line",
      h("h3.large", { dir: "auto" }, words.slice(0, 3).join(", ")),
      h("span.help", plural(ids.length, "story", "stories")),
    ),
    h(
      "div.row",
      words.map((
        word,
      ) => (unseen.includes(word)
        ? h("span.chip.unseen-word", { title: "The model has never seen this word" }, word)
        : h("span.chip", word))
      ),
    ),
    stories,
    button,
  );
}

export async function emergingTab(model) {
  const { items, num_documents: examined, notes: remarks } = await get(path`/models/${model.id}/emerging`, {
    limit: 20,
  });
  async function whenRead() {
    for (let tries = 0; tries < 100 && (await get(path`/models/${model.id}`)).pending_documents; tries++) {
      await new Promise((wake) => setTimeout(wake, 300));
    }
    redraw();
  }
  const stories = plural(examined, "new story", "new stories");
  const help = [
    `Groups that no topic explains among ${stories}, strongest first.`,
    " Outlined words are new to the model. To give a group a topic, ",
    h("a", { href: path`#/models/${model.id}/manage` }, "retrain"),
    " with one more.",
  ];
  return [
    items.length ? section("Emerging stories", help, items.map((item) => group(model, item))) : empty(
      `Nothing is emerging among ${stories}`,
      "When three or more resemble each other and no topic, they appear here.",
    ),
    notes(remarks),
    section("Add new stories", null, dropZone(model.corpus_id, "Drop files here", whenRead)),
    howItWasRead(model.corpus_id),
  ];
}
