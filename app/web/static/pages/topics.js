// Topics at a glance: by share, and on a map.

import { all, path } from "../api.js";
import { chart, COLOURS, plain, themed } from "../charts.js";
import { fill, h, later } from "../dom.js";
import { percent, plural } from "../format.js";
import { bar, empty, flags, notes, topicLink } from "../parts.js";
import { go, remember } from "../route.js";

const MAP_HEIGHT = 560;

const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const wordsOf = (words) => words.map((each) => each.word).join(", ");

/** As few of its label's words as tell it from every other. */
function shortName(place, places) {
  const leading = ({ label }, count) => label.split(/, | vs /).slice(0, count).join(", ");
  const isShared = (count) =>
    places.some((other) => other !== place && leading(other, count) === leading(place, count));
  let count = places.length > 12 ? 1 : 2;
  while (count < 3 && isShared(count)) count++;
  return leading(place, count).slice(0, 24);
}

/** The largest topics get names first: below or above the circle if there is room, or else on it. */
function mapNames(places, sizes, width) {
  const circles = places.map((place, at) => ({
    x: (place.x * width) / 2,
    y: (place.y * MAP_HEIGHT) / 2.54,
    across: 0.4 * sizes[at],
    up: 0.4 * sizes[at],
  }));
  const names = [];
  const isClear = (box, others) =>
    others.every((other) =>
      Math.abs(other.x - box.x) >= other.across + box.across || Math.abs(other.y - box.y) >= other.up + box.up
    );
  return places.flatMap((place, at) => {
    const text = shortName(place, places);
    const across = [...text].reduce((sum, letter) => sum + (letter > "\u2e80" ? 6.5 : 3.4), 3);
    const beside = [-1, 1].map((side) => side * (sizes[at] / 2 + 9));
    const boxAt = (yshift) => ({ x: circles[at].x, y: circles[at].y + yshift, across, up: 8 });
    const free = [...beside, 0].filter((yshift) => isClear(boxAt(yshift), names));
    const yshift = free.find((each) => isClear(boxAt(each), circles.toSpliced(at, 1))) ??
      free.find((each) => each === 0);
    if (yshift === undefined) return [];
    names.push(boxAt(yshift));
    return [{ x: place.x, y: place.y, text: plain(text), showarrow: false, yshift, font: { color: themed("--ink") } }];
  });
}

/** A scale that spreads these values from -1 to 1, unless they hardly differ. */
function stretch(values) {
  const low = Math.min(...values);
  const high = Math.max(...values);
  return (value) => (2 * value - low - high) / Math.max(high - low, 0.8);
}

function map(model, located, topics, matches) {
  const [across, up] = ["x", "y"].map((axis) => stretch([...located.values()].map((place) => place[axis])));
  const places = topics.map((topic) => ({
    ...topic,
    x: across(located.get(topic.id).x),
    y: up(located.get(topic.id).y),
  }));
  const width = innerWidth > 900 ? Math.min(innerWidth, 1180) * 0.44 : innerWidth - 32;
  const reach = width / (width - (topics.length > 12 ? 90 : 150)); // Room for a name at the edge.
  const scale = (width / 520) * Math.min(190, 96 / Math.sqrt(Math.max(...topics.map((topic) => topic.share))));
  const sizes = places.map((place) => Math.max(6, scale * Math.sqrt(place.share)));
  const bubbles = {
    x: places.map((place) => place.x),
    y: places.map((place) => place.y),
    text: places.map((place) =>
      `<b>${plain(place.label)}</b> ${percent(place.share)}<br>${plain(wordsOf(place.words.slice(0, 6)))}`
    ),
    customdata: places.map((place) => place.id),
    hoverinfo: "text",
    mode: "markers",
    marker: {
      size: sizes,
      color: places.map((place) => (place.hidden ? themed("--muted") : COLOURS[0])),
      opacity: places.map((place) => (matches(place) ? 0.42 : 0.08)),
      line: { width: 1, color: themed("--paper") },
    },
  };
  const annotations = mapNames(places.filter(matches), sizes.filter((_, at) => matches(places[at])), width / reach);
  const x = { visible: false, range: [-reach, reach] };
  const y = { visible: false, range: [-1.3, 1.24] };
  return chart("Map of the topics", [bubbles], {
    height: MAP_HEIGHT,
    x,
    y,
    annotations,
    onpoint: (id) => go(path`/models/${model.id}/topics/${id}`),
  });
}

export function topicsTab(model, query) {
  const topics = model.unmerged.toSorted((a, b) => a.hidden - b.hidden || b.share - a.share);
  const largest = Math.max(...topics.map((topic) => topic.share));
  const matches = (topic) => folded(`${topic.label} ${wordsOf(topic.words)}`).includes(folded(search.value.trim()));

  function row(topic) {
    const absorbed = model.topics.filter((other) => other.merged_into === topic.id).length;
    return h(
      topic.hidden ? "li.faint" : "li",
      h(
        "div.line",
        h(
          "h3",
          { dir: "auto" },
          topicLink(model, topic.id, topic.label),
          flags(topic),
          absorbed > 0 && h("small", ` with ${absorbed} merged in`),
        ),
        h("span.number", percent(topic.share)),
      ),
      bar(topic.share / largest),
      h(
        "p.words",
        { dir: "auto" },
        wordsOf(topic.words),
        topic.negative_words?.length > 0 && [h("em", " against "), wordsOf(topic.negative_words.slice(0, 6))],
      ),
    );
  }
  function list() {
    const found = topics.filter(matches);
    fill(
      rows,
      found.length ? found.map(row) : h(
        "li",
        empty(
          "No topic has that among its top words",
          h("a", { href: path`#/models/${model.id}/documents?q=${search.value}` }, "Search the stories instead."),
        ),
      ),
    );
  }
  function oninput() {
    remember({ q: search.value });
    list();
    picture.reload();
  }
  const search = h("input", {
    type: "search",
    value: query.get("q"),
    placeholder: `Search ${plural(topics.length, "topic")}`,
    "aria-label": "Search the topics",
    oninput,
  });
  const located = all(path`/models/${model.id}/map`).then((places) =>
    new Map(places.map((place) => [place.id, place]))
  );
  const rows = h("ol.topics");
  const picture = later(async () => map(model, await located, topics, matches));
  list();
  return h(
    "div.columns",
    h("div", search, rows, notes(model.notes)),
    h(
      "div",
      h(
        "div.sticky",
        picture,
        h(
          "p.help",
          "Topics that share words lie close together, and a circle's area is its share. Click one to open it.",
        ),
      ),
    ),
  );
}
