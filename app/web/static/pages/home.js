import { all, path, send } from "../api.js";
import { failure, fill, h } from "../dom.js";
import { day, nameOf, whole } from "../format.js";
import { modelTable, section, table } from "../parts.js";
import { go } from "../route.js";
import { dropZone } from "../upload.js";

function importButton() {
  const outcome = h("div");
  function onchange({ target }) {
    const body = new FormData();
    body.append("file", target.files[0]);
    target.value = "";
    send("POST", "/models/import", body).then(
      (model) => go(path`/models/${model.id}`),
      (error) => fill(outcome, failure(error)),
    );
  }
  return [
    h("label.link", h("input.unseen", { type: "file", accept: ".zip", onchange }), "Import an exported model"),
    outcome,
  ];
}

export async function homePage() {
  const [models, corpora] = await Promise.all([all("/models"), all("/corpora")]);
  const rows = corpora.toReversed().map((
    each,
  ) => [
    h("a.strong", { href: path`#/corpora/${each.id}` }, nameOf(each)),
    whole(each.num_documents),
    day(each.created_at),
  ]);
  return [
    h("h1", "What have you been writing about?"),
    h("p.lead", "Give Topicdesk your articles, and it finds their topics."),
    dropZone(null, "Drop files here", (id) => go(path`/corpora/${id}`)),
    section(
      "Models",
      !models.length && "None yet. Drop a file above to make the first.",
      models.length > 0 && modelTable(models),
      importButton(),
    ),
    rows.length > 0 && section("Corpora", null, table(["Corpus", "#Documents", "#Made"], rows)),
  ];
}
