// The form that trains a model. Its settings come from the OpenAPI document, where each is declared once.

import { get, path, send } from "./api.js";
import { field, fill, form, h, later, select } from "./dom.js";
import { method } from "./format.js";
import { go } from "./route.js";

/** A number, several, or nothing for `auto`. */
export function topicCount(written) {
  const numbers = written.split(/[\s,]+/).filter((part) => part && part !== "auto").map(Number);
  return numbers.length > 1 ? numbers : numbers[0];
}

export const topicsInput = (placeholder) =>
  h("input", {
    name: "num_topics",
    placeholder,
    pattern: "\\s*(auto|[0-9, ]*)\\s*",
    title: "A number, or several with commas",
  });

function control(name, schema) {
  const kinds = (schema.anyOf ?? [schema]).filter((kind) => kind.type !== "null");
  const [{ type, enum: choices }] = kinds;
  const usual = schema.default == null || schema.default.length === 0 ? "Default" : `Default (${schema.default})`;
  if (choices || type === "boolean") {
    return select({ name, "data-type": type }, [["", usual], ...(choices ?? [["true", "Yes"], ["false", "No"]])]);
  }
  return h("input", {
    name,
    placeholder: usual,
    "data-type": type,
    ...(["number", "integer"].includes(type) && { type: "number", step: "any" }),
  });
}

function group(legend, prefix, schema) {
  const fields = Object.entries(schema.properties ?? {}).map(([name, own]) =>
    field(own.title ?? name, control(`${prefix}.${name}`, own), own.description)
  );
  return fields.length > 0 && h("fieldset", h("legend", legend), h("div.fields", fields));
}

async function settings() {
  const { schemas } = (await get("/openapi.json")).components;
  const request = schemas.NewModel.properties;
  const referred = (choice) => schemas[choice.$ref.split("/").pop()];
  const names = request.algorithm.enum;
  const own = h("div");
  function onchange() {
    const takesFeatures = request.features.description.includes(`\`${algorithm.value}\``);
    fill(
      own,
      group("Method", "params", referred(request.params.anyOf[names.indexOf(algorithm.value)])),
      takesFeatures && group("Features", "features", referred(request.features.anyOf[0])),
    );
  }
  const algorithm = select({ name: "algorithm", onchange }, names.map((name) => [name, method(name)]));
  const beats = h("textarea", { name: "seed_topics", rows: 2, placeholder: "Floods: flood, river, rainfall" });
  onchange();
  return [
    h(
      "div.fields",
      field("Method", algorithm, "LDA finds mixed themes. A classifier learns your labels."),
      field("Seed", control("seed", request.seed), request.seed.description),
    ),
    field("Beats to follow", beats, "One on each line: a name, a colon and a few words."),
    group("Text", "text", referred(request.text)),
    own,
  ];
}

function requestOf(node) {
  const list = (text) => text.split(/[,，]/).map((word) => word.trim()).filter(Boolean);
  const beat = (line) => ({ label: line.split(/[:：]/)[0].trim(), words: list(line.replace(/^[^:：]*[:：]/, "")) });
  const byName = {
    num_topics: topicCount,
    seed_topics: (text) => text.split("\n").filter((line) => line.trim()).map(beat),
  };
  const byType = { number: Number, integer: Number, boolean: (text) => text === "true", array: list };
  const request = {};
  for (const { name, value, dataset } of node.elements) {
    if (!name || !value.trim()) continue;
    const [outer, inner] = name.split(".");
    const parsed = (byName[name] ?? byType[dataset.type] ?? String)(value.trim());
    request[outer] = inner ? { ...request[outer], [inner]: parsed } : parsed;
  }
  return request;
}

export function trainingForm(corpus) {
  async function train(_, node) {
    go(path`/models/${(await send("POST", "/models", { corpus_id: corpus.id, ...requestOf(node) })).id}`);
  }
  return form(
    "form.card",
    train,
    h(
      "div.row",
      field("Name", h("input", { name: "name", value: corpus.name?.replace(/(\.\w{2,5})+$/, "") })),
      field("Topics", topicsInput("Choose for me")),
      h("button.primary", "Train a model"),
    ),
    h("details.fold", h("summary", "Settings"), later(settings)),
  );
}
