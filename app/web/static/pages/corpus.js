import { all, get, path, send } from "../api.js";
import { action, ask, h, later } from "../dom.js";
import { nameOf, percent, plural, whole } from "../format.js";
import { figures, modelTable, section, story, table } from "../parts.js";
import { go, redraw } from "../route.js";
import { trainingForm } from "../training.js";
import { dropZone, howItWasRead } from "../upload.js";

const LANGUAGES = new Intl.DisplayNames("en", { type: "language" });

async function report(corpus) {
  const found = await get(path`/corpora/${corpus.id}/report`, { limit: 10 });
  const languages = found.languages.filter((each) => each.language && each.share >= 0.02).slice(0, 3);
  const named = languages.map((each) =>
    LANGUAGES.of(each.language) + (languages.length > 1 ? ` ${percent(each.share)}` : "")
  );
  const copies = found.near_duplicate_groups;
  return [
    figures([
      ["Language", named.join(", ") || "Unknown"],
      ["Typical length", plural(Math.round(found.lengths.median), "word"), "Without stop words."],
      ["Empty", whole(found.num_empty_documents), "These get no topic."],
      ["Near-copies", whole(found.num_near_duplicates), "Counted once in training."],
      ["Boilerplate", whole(found.num_boilerplate), "Repeated sentences, skipped."],
    ]),
    copies.length > 0 &&
    h(
      "details.fold",
      h("summary", "The most copied stories"),
      copies.map((group) =>
        story({ corpus_id: corpus.id }, { id: group.document_ids[0] }, plural(group.num_documents, "copy", "copies"))
      ),
    ),
    found.num_boilerplate > 0 &&
    h(
      "details.fold",
      h("summary", "The commonest boilerplate"),
      table(["Sentence", "#Documents"], found.boilerplate.map((each) => [each.text, whole(each.num_documents)])),
    ),
  ];
}

export async function corpusPage(_, id) {
  const [corpus, everyModel, first] = await Promise.all([
    get(path`/corpora/${id}`),
    all("/models"),
    get(path`/corpora/${id}/documents`, { limit: 3 }),
  ]);
  const models = everyModel.filter((model) => model.corpus_id === id);
  async function remove() {
    if (
      !(await ask(
        "Delete this corpus?",
        h("p", `Its ${plural(corpus.num_documents, "document")} will be gone for good.`),
        "Delete",
      ))
    ) return;
    await send("DELETE", path`/corpora/${id}`);
    go("/");
  }
  return [
    h("p.kicker", "Corpus"),
    h("h1", nameOf(corpus)),
    h("p.lead", plural(corpus.num_documents, "document")),
    corpus.num_documents > 0 && trainingForm(corpus),
    howItWasRead(id),
    corpus.num_documents > 0 &&
    [
      section(
        "What is in it",
        null,
        later(() => report(corpus), "Reading the corpus…"),
      ),
      section("The first few", null, first.items.map((item) => story({ corpus_id: id }, item))),
    ],
    models.length > 0 && section("Its models", null, modelTable(models)),
    section("Add to it", "Its models read new stories as they arrive.", dropZone(id, "Drop more files here", redraw)),
    !models.length && h("footer", action("Delete this corpus", remove, ".quiet")),
  ];
}
