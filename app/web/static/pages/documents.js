// A model's stories, filtered. The address takes the API's own filters, so that a point of a trend leads here.

import { download, get, path, withQuery } from "../api.js";
import { action, field, form, h, select } from "../dom.js";
import { day, plural, whole } from "../format.js";
import { empty, story } from "../parts.js";
import { go } from "../route.js";

const PAGE = 25;

export async function documentsTab(model, query) {
  const address = path`/models/${model.id}/documents`;
  function changed(changes) {
    const next = new URLSearchParams(query);
    for (const [name, value] of Object.entries({ offset: "", ...changes })) next.set(name, value);
    return next;
  }
  const link = (changes) => withQuery(address, changed(changes));
  const offset = Number(query.get("offset"));
  const page = await get(address, changed({ offset, limit: PAGE }));
  const topics = model.unmerged.toSorted((a, b) => a.label.localeCompare(b.label));
  const others = [...query].filter(([name]) => !["q", "topic", "offset"].includes(name));
  const chip = ([name, value]) =>
    h(
      "a.chip",
      { href: `#${link({ [name]: "" })}`, title: "Remove this filter" },
      `${name.replace("metadata.", "")} ${["from", "to"].includes(name) ? day(value) : value} ×`,
    );
  return [
    form(
      "form.row",
      (values) => go(link(values)),
      field("Words", h("input", { type: "search", name: "q", value: query.get("q") })),
      field(
        "Topic",
        select({ name: "topic", value: query.get("topic") }, [
          ["", "Any"],
          ...topics.map((topic) => [topic.id, topic.label]),
        ]),
      ),
      h("button", "Filter"),
    ),
    h(
      "div.line",
      h("div.row", h("h2", plural(page.total, "story", "stories")), others.map(chip)),
      page.total > 0 &&
        action("Download as CSV", () => download(withQuery(`${address}.csv`, changed({})), "stories.csv"), ".quiet"),
    ),
    page.items.length
      ? page.items.map((item) => story(model, item, model.labels.get(item.topic) ?? "no topic"))
      : empty(
        "No story matches",
        page.total ? h("a", { href: `#${link({})}` }, "Go to the first page.") : "Try fewer filters.",
      ),
    page.total > PAGE && page.items.length > 0 &&
    h(
      "nav.line.pager",
      { "aria-label": "Pages" },
      offset > 0 ? h("a", { href: `#${link({ offset: Math.max(0, offset - PAGE) })}` }, "← Previous") : h("span"),
      h("span.help", `${whole(offset + 1)} to ${whole(offset + page.items.length)}`),
      offset + PAGE < page.total ? h("a", { href: `#${link({ offset: offset + PAGE })}` }, "Next →") : h("span"),
    ),
  ];
}
