// One topic: its words, headlines and trend, and the editor's changes to it.

import { all, get, path, send } from "../api.js";
import { action, field, form, h, later, select, toast } from "../dom.js";
import { percent, plural, score } from "../format.js";
import { badge, bar, empty, flags, junkReason, section, story, topicLink } from "../parts.js";
import { redraw, remember } from "../route.js";
import { legibleTrends, trendChart, trendTable } from "../shares.js";

const WORDS = 20;

function words(address, topic, query, edit) {
  function hide(word) {
    function run() {
      slider.focus({ preventScroll: true }); // The button itself is about to go.
      return edit({ hidden_words: [...topic.hidden_words, word] }, "Word hidden.");
    }
    return action(h("span", { "aria-label": `Hide the word ${word}`, title: "Hide this word" }, "×"), run, ".icon");
  }
  function bars(list, largest) {
    return h(
      "ol.wordbars",
      list.map(({ word, weight }) =>
        h(
          "li",
          h("span", { dir: "auto" }, word),
          bar(Math.abs(weight) / largest),
          h("span.number", topic.negative_words ? score(weight) : `${(100 * weight).toFixed(2)}%`),
          hide(word),
        )
      ),
    );
  }
  function oninput() {
    remember({ relevance: slider.value });
    box.reload();
  }
  const slider = h("input", {
    id: "relevance",
    type: "range",
    min: 0,
    max: 1,
    step: 0.05,
    value: query.get("relevance") ?? 1,
    "aria-label": "Relevance",
    oninput,
  });
  const box = later(async () => {
    const found = await get(address, { top_n: topic.negative_words ? WORDS / 2 : WORDS, relevance: slider.value });
    const largest = Math.max(...[...found.words, ...(found.negative_words ?? [])].map((each) => Math.abs(each.weight)));
    return [
      bars(found.words, largest),
      found.negative_words?.length > 0 && [h("h3", "At the other pole"), bars(found.negative_words, largest)],
    ];
  });
  const restore = (word) =>
    action(
      `${word} ↺`,
      () => edit({ hidden_words: topic.hidden_words.filter((each) => each !== word) }, "Word restored."),
      ".chip",
    );
  return section(
    "Words",
    null,
    h("div.slider", h("span", "Only here"), slider, h("span", "Most frequent")),
    box,
    topic.hidden_words.length > 0 && h("div.row", h("span.help", "Hidden:"), topic.hidden_words.map(restore)),
  );
}

async function trend(model, topic) {
  const trends = await legibleTrends(model, { topic: topic.id });
  if (trends.buckets.length < 2) return null;
  const [{ direction }] = trends.topics;
  return section(
    ["Trend", direction !== "steady" && badge(direction, direction)],
    `Its share of each ${trends.period}'s coverage, with a 95% interval. Click a point for its stories.`,
    trendChart(trends, trends.topics, 200),
    trendTable(trends, trends.topics),
  );
}

async function merging(model, topic, edit) {
  const nearest = (await all(path`/models/${model.id}/map`)).find((place) => place.id === topic.id).nearest;
  const others = model.unmerged.filter((other) => other.id !== topic.id).sort((a, b) => a.label.localeCompare(b.label));
  const options = (ids) => ids.map((id) => h("option", { value: id }, model.labels.get(id)));
  const choice = select({ name: "into", required: true }, [["", "Choose a topic"]]);
  choice.append(
    h("optgroup", { label: "Closest" }, options(nearest)),
    h("optgroup", { label: "All" }, options(others.map((other) => other.id))),
  );
  return others.length > 0 &&
    form(
      "form.row",
      ({ into }) => edit({ merged_into: Number(into) }, "Merged."),
      field("Merge into", choice),
      h("button", "Merge"),
    );
}

export async function topicTab(model, query, id) {
  const address = path`/models/${model.id}/topics/${id}`;
  const topic = await get(address);
  async function edit(change, message, target = address) {
    await send("PATCH", target, change);
    toast(message);
    redraw();
  }
  const title = h("h2.subject", { dir: "auto" }, topic.label);
  if (topic.merged_into != null) {
    return [
      title,
      empty(
        "This topic was merged",
        "Its stories are now under ",
        topicLink(model, topic.merged_into, model.labels.get(topic.merged_into)),
        ".",
      ),
      action("Undo the merge", () => edit({ merged_into: null }, "Merge undone.")),
    ];
  }
  const rename = form(
    "form.row",
    ({ label }) =>
      edit({ label: label.trim() || null }, label.trim() ? "Renamed." : "It has its automatic name again."),
    field(
      "Name",
      h("input", {
        id: "topic-name",
        name: "label",
        value: topic.label,
        placeholder: "Leave empty for the automatic name",
        maxlength: 200,
      }),
    ),
    h("button", "Rename"),
  );
  const absorbed = model.topics.filter((other) => other.merged_into === topic.id);
  const stories = path`/models/${model.id}/documents?topic=${id}`;
  const count = model.corpus_id && (await get(`${stories}&limit=0`)).total;
  const unit = model.priors ? "words" : "stories";
  const weight = (item) => (topic.negative_words ? score(item.weight) : percent(item.weight));
  return [
    h(
      "div.line",
      h("div", title, flags(topic)),
      h(
        "p.help",
        `Topic ${topic.id} · ${percent(topic.share)} of the ${unit} that it was trained on`,
      ),
    ),
    topic.junk && !topic.hidden && h("p.help", `${junkReason(topic)} You may want to hide it.`),
    h(
      "div.card.tools",
      rename,
      !topic.negative_words && later(() => merging(model, topic, edit), " "),
      action(
        topic.hidden ? "Show" : "Hide",
        () =>
          edit({ hidden: !topic.hidden || null }, topic.hidden ? "It is a tag again." : "Hidden from tags and trends."),
        "",
        "topic-hide",
      ),
    ),
    absorbed.length > 0 &&
    h(
      "div.row",
      h("span.help", "Merged in:"),
      absorbed.map((other) =>
        action(
          `${other.label} ↺`,
          () => edit({ merged_into: null }, "Merge undone.", path`/models/${model.id}/topics/${other.id}`),
          ".chip",
        )
      ),
    ),
    h(
      "div.columns.uneven",
      words(address, topic, query, edit),
      model.corpus_id && h(
        "div",
        later(() => trend(model, topic), " "),
        section(
          "Headlines",
          !count && "It is no story's strongest topic.",
          topic.documents.map((item) => story(model, item, weight(item))),
          count > 0 && h("p", h("a", { href: `#${stories}` }, `All ${plural(count, "story", "stories")} →`)),
        ),
      ),
    ),
  ];
}
