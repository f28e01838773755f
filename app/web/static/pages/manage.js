// Retraining, what it changed, and putting a model live under an alias.

import { all, download, get, path, send } from "../api.js";
import { action, ask, field, form, h, later, toast } from "../dom.js";
import { nameOf, percent, plural, whole } from "../format.js";
import { figures, modelTable, section, table, topicLink } from "../parts.js";
import { go, redraw } from "../route.js";
import { topicCount, topicsInput } from "../training.js";

async function changes(model) {
  const found = await get(path`/models/${model.id}/changes`);
  const name = (id) => (model.labels.has(id) ? topicLink(model, id, found.labels[id]) : h("s", found.labels[id]));
  const names = (ids) => ids.map((id, at) => [at > 0 && " + ", name(id)]);
  const events = [
    ...found.new.map((id) => ["New", name(id)]),
    ...found.ended.map((id) => ["Ended", name(id)]),
    ...found.split.map((each) => ["Split", [name(each.id), " → ", names(each.into)]]),
    ...found.merged.map((each) => ["Merged", [names(each.ids), " → ", name(each.into)]]),
  ];
  const drift = found.continued.toSorted((a, b) => a.similarity - b.similarity).map((
    each,
  ) => [name(each.id), percent(each.similarity)]);
  return [
    figures([["Topics that continue", whole(found.continued.length)], ["New", whole(found.new.length)], [
      "Ended",
      whole(found.ended.length),
    ], ["Stories that keep their tag", percent(found.kept_tags)]]),
    events.length > 0 && table(["Change", "Topics"], events),
    drift.length > 0 &&
    h("details.fold", h("summary", "How far the others moved"), table(["Topic", "#Words alike"], drift)),
  ];
}

async function publishing(model) {
  const aliases = await all("/aliases");
  async function point(name, target) {
    const put = (force) => send("PUT", path`/aliases/${name}`, { model_id: target, force });
    const stranger = aliases.some((alias) => alias.name === name && alias.lineage_id !== model.lineage_id);
    const warning = h(
      "p",
      `“${name}” points to an unrelated model. The topic ids that other systems have stored will mean other things.`,
    );
    if (stranger && !(await ask("Move it anyway?", warning, "Move it"))) return;
    await put(stranger);
    toast(`“${name}” now points to ${target === model.id ? "this model" : "the previous model"}.`);
    redraw();
  }
  const own = aliases.filter((alias) => alias.lineage_id === model.lineage_id);
  const rows = own.map((alias) =>
    alias.model_id === model.id
      ? [
        h("code", alias.name),
        "This model",
        alias.previous_model_id && action("Move it back", () => point(alias.name, alias.previous_model_id)),
      ]
      : [
        h("code", alias.name),
        h("a", { href: path`#/models/${alias.model_id}` }, "Another version"),
        action("Promote this model", () => point(alias.name, model.id), ".primary"),
      ]
  );
  return [
    rows.length > 0 && table(["Alias", "Points to", ""], rows),
    form(
      "form.row.compact",
      ({ name }) => point(name.trim(), model.id),
      field("New alias", h("input", { name: "name", required: true, placeholder: "live" })),
      h("button", "Point it here"),
    ),
  ];
}

async function versions(model) {
  const kin = (await all("/models")).filter((each) => each.lineage_id === model.lineage_id);
  return kin.length > 1 && section("Versions", null, modelTable(kin));
}

export function manageTab(model) {
  async function retrain(values) {
    const child = await send("POST", "/models", {
      parent: model.id,
      name: values.name || null,
      num_topics: topicCount(values.num_topics),
    });
    go(path`/models/${child.id}/manage`);
  }
  const file = (label, suffix, name) =>
    action(label, () => download(path`/models/${model.id}` + suffix, `${nameOf(model)} ${name}`));
  const deleted = plural(model.deleted_since_training, "deleted story", "deleted stories");
  const gone = model.deleted_since_training > 0 && ` The words of ${deleted} stay in this model until then.`;
  return [
    model.parent_id &&
    section("What this retrain changed", [
      "Against ",
      h("a", { href: path`#/compare?models=${model.parent_id},${model.id}` }, "the model before"),
      ".",
    ], later(() => changes(model))),
    section(
      "Publish",
      "Other systems call a model by its alias, which moves at once and can be moved back.",
      later(() => publishing(model)),
    ),
    model.corpus_id &&
    section(
      "Retrain",
      ["It takes in the stories added since. Topics keep their ids, names and edits.", gone],
      form(
        "form.row.compact",
        retrain,
        field("Name", h("input", { name: "name", value: model.name })),
        field("Topics", topicsInput(`${model.num_topics}, or more if needed`)),
        h("button.primary", "Retrain"),
      ),
    ),
    later(() => versions(model), " "),
    section(
      "Download",
      null,
      h(
        "div.row",
        file("Topics as CSV", "/topics.csv", "topics.csv"),
        model.corpus_id && file("Stories as CSV", "/documents.csv", "stories.csv"),
        file("The model as a zip", "/export", "model.zip"),
      ),
    ),
  ];
}
