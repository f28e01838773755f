// Pieces that several pages share.

import { get, path } from "./api.js";
import { fill, h, later, prose } from "./dom.js";
import { day, dayAndTime, method, nameOf, whole } from "./format.js";

const JUNK = {
  empty: "It holds almost nothing.",
  few_documents: "A handful of documents make it up.",
  vague: "Its words are common everywhere.",
  incoherent: "Its words seldom appear together.",
};

export const section = (title, help, ...content) => h("section", h("h2", title), help && h("p.help", help), content);
export const empty = (title, ...text) => h("div.empty", h("strong", title), h("p", text));
export const notes = (list) => list?.length > 0 && h("ul.notes", list.map((note) => h("li", prose(note))));
export const badge = (text, kind = "plain", title) => h(`span.badge.${kind}`, { title }, text);
export const bar = (share, colour) =>
  h("span.bar", { style: { "--share": Math.min(1, Math.max(0, share)), ...(colour && { "--colour": colour }) } });
export const topicLink = (model, id, label) => h("a", { href: path`#/models/${model.id}/topics/${id}` }, label);
export const figures = (pairs) =>
  h(
    "dl.figures",
    pairs.filter(Boolean).map(([name, value, help]) =>
      h("div", h("dt", name), h("dd", value), help && h("dd.help", help))
    ),
  );

export function flags(topic) {
  return [
    topic.hidden && badge("hidden"),
    topic.junk && !topic.hidden && badge("maybe junk", "warn", JUNK[topic.junk]),
  ];
}

export const junkReason = (topic) => JUNK[topic.junk];

/** A header that starts with # marks a column of numbers. */
export function table(headers, rows) {
  const cell = (tag, content, at) => h(headers[at].startsWith?.("#") ? `${tag}.number` : tag, content);
  const head = h("tr", headers.map((header, at) => cell("th", header.replace?.(/^#/, "") ?? header, at)));
  return h(
    "div.scroll",
    { tabindex: 0 },
    h("table", h("thead", head), h("tbody", rows.map((row) => h("tr", row.map((each, at) => cell("td", each, at)))))),
  );
}

export function modelTable(models) {
  const rows = models.toReversed().map((model) => [
    [
      h("a.strong", { href: path`#/models/${model.id}` }, nameOf(model)),
      model.aliases.map((alias) => badge(alias, "good")),
      model.parent_id && badge("retrain"),
      model.status !== "ready" && badge(model.status, "warn"),
    ],
    method(model.algorithm),
    whole(model.num_topics),
    whole(model.num_documents),
    dayAndTime(model.created_at),
  ]);
  return h("div.models", table(["Model", "Method", "#Topics", "#Documents", "#Made"], rows));
}

/** A parsed document is inert: it runs nothing and loads nothing. */
function textOfHtml(html) {
  const page = new DOMParser().parseFromString(html, "text/html");
  for (const unread of page.querySelectorAll("script, style")) unread.remove();
  return page.body.textContent.trim();
}

/** Feeds and WordPress write a headline's quotes as entities. */
const decoded = (text) => textOfHtml(text.replaceAll("<", "&lt;"));

/** A stored text may be HTML. */
function visible(text) {
  const isMarkup = /<\/[a-z]\w*\s*>|<br\s*\/?>/i.test(text);
  return isMarkup ? textOfHtml(text.replace(/<\/(p|div|li|h\d)>|<br\s*\/?>/gi, "\n")) : decoded(text);
}

/** A headline that unfolds into its text. With no title, the start of the text stands in. */
export function story(model, item, aside) {
  const read = () => get(path`/corpora/${model.corpus_id}/documents/${item.id}`);
  const textOf = (found) => (found.text ? visible(found.text) : (found.tokens?.join(" ") ?? ""));
  const headline = h("span.headline", { dir: "auto" }, decoded(item.title ?? "") || item.excerpt || item.id);
  const body = h("div");
  if (!item.title && !item.excerpt) {
    read().then((found) => fill(headline, textOf(found).trim().slice(0, 200) || item.id), () => {});
  }
  const ontoggle = () =>
    body.firstChild ??
      fill(
        body,
        later(
          async () => [h("p.article", { dir: "auto" }, textOf(await read())), h("p.help", "Id ", h("code", item.id))],
        ),
      );
  return h(
    "details.story",
    { ontoggle },
    h("summary", headline, h("span.aside", [day(item.date), aside].filter(Boolean).join(" · "))),
    body,
  );
}
