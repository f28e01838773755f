// Which page an address shows.

import { failure, fill, h, loading } from "./dom.js";
import { comparePage } from "./pages/compare.js";
import { corpusPage } from "./pages/corpus.js";
import { homePage } from "./pages/home.js";
import { modelPage } from "./pages/model.js";
import { current } from "./route.js";

const PAGES = { "": homePage, corpora: corpusPage, models: modelPage, compare: comparePage };
const main = document.querySelector("main");
let turn = 0;

async function build() {
  const { address, query } = current();
  const [, section, ...rest] = address.split("/").map(decodeURIComponent);
  if (!Object.hasOwn(PAGES, section)) throw new Error("There is no such page.");
  return PAGES[section](query, ...rest);
}

async function draw(isNewPage) {
  const own = ++turn;
  const focused = document.activeElement?.id;
  const scrolled = scrollY;
  const slow = isNewPage && setTimeout(() => own === turn && fill(main, loading()), 200);
  const content = await build().catch((
    error,
  ) => [h("h1", "That did not work"), failure(error), h("a", { href: "#/" }, "Back to the models")]);
  clearTimeout(slow);
  if (own !== turn) return;
  for (const chart of main.querySelectorAll(".js-plotly-plot")) Plotly.purge(chart);
  main.style.minHeight = isNewPage ? "" : `${main.offsetHeight}px`; // Or the page would jump while its parts load.
  fill(main, content);
  document.title = `${(main.querySelector(".subject") ?? main.querySelector("h1")).textContent} · Topicdesk`;
  const keepsFocus = !isNewPage && focused && document.getElementById(focused);
  (keepsFocus || main).focus({ preventScroll: true });
  scrollTo(0, isNewPage ? 0 : scrolled);
}

addEventListener("hashchange", () => draw(true));
addEventListener("redraw", () => draw(false));
// A file that misses the drop zone must not replace the page.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (event.dataTransfer.types.includes("Files")) event.preventDefault();
  });
}
draw(true);
