// Dropping files, and how they were read.

import { path, send } from "./api.js";
import { field, fill, form, h, loading, select } from "./dom.js";
import { plural } from "./format.js";
import { notes, section } from "./parts.js";

/** Reports of this tab's uploads, by corpus. */
const reports = new Map();

/** With no `corpusId`, the files start a corpus. `done` gets its id. */
export function dropZone(corpusId, title, done) {
  const status = h("div");
  const picker = h("input.unseen", { type: "file", multiple: true, onchange: () => take(picker.files) });
  const zone = h(
    "label.drop",
    {
      ondrop,
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
    },
    picker,
    h("strong", title),
    h("span", "or choose them. CSV, Excel, JSON, RSS, HTML, Word, PDF, text, or a zip of these."),
  );
  const retry = h("button", { hidden: true }, "Read it again");
  const skip = h("button", { type: "button", hidden: true, onclick: skipFile }, "Skip this file");
  const options = h(
    "details.fold",
    h("summary", "How to read them"),
    h(
      "div.fields",
      ["text", "title", "date", "label", "id"].map((role) =>
        field(
          `Column for the ${role}`,
          h("input", { name: `${role}_field`, placeholder: "Find it" }),
          `\`${role}_field\`, or - for none`,
        )
      ),
      field("Encoding", h("input", { name: "encoding", placeholder: "Detect it" })),
      field(
        "01/02/2024 is",
        select({ name: "day_first" }, [["", "Work it out"], ["true", "1 February"], ["false", "2 January"]]),
      ),
      field("A text file is", select({ name: "one_per_line" }, [["", "One document"], ["true", "A document a line"]])),
    ),
    h("div.row", retry, skip),
  );
  let waiting = [];
  let target = corpusId;

  function ondrop(event) {
    zone.classList.remove("over");
    take(event.dataTransfer.files);
  }

  function skipFile() {
    waiting.shift();
    whole.requestSubmit();
  }

  function take(files) {
    if (!files.length || whole.hasAttribute("aria-busy")) return;
    waiting = [...files];
    target = corpusId;
    picker.value = "";
    whole.requestSubmit();
  }

  async function upload(values) {
    try {
      retry.hidden = true;
      skip.hidden = true;
      if (waiting.length) target ??= (await send("POST", "/corpora", { name: waiting[0].name })).id;
      for (; waiting.length; waiting.shift()) {
        fill(status, loading(`Reading ${waiting[0].name}…`));
        const body = new FormData();
        for (const [name, value] of [...Object.entries(values), ["file", waiting[0]]]) {
          if (value) body.append(name, value);
        }
        const report = await send("POST", path`/corpora/${target}/files`, body);
        reports.set(target, [...(reports.get(target) ?? []), { name: waiting[0].name, ...report }]);
      }
      fill(status);
      if (target && whole.isConnected) done(target); // Unless the reader has gone on to another page.
    } catch (error) {
      const { name } = waiting[0];
      const read = reports.get(target) ?? [];
      options.open = true;
      retry.hidden = false;
      skip.hidden = waiting.length + read.length < 2;
      if (!error.message.includes(name)) error.message = `${name}: ${error.message}`;
      const stored = read.length > 0 &&
        [`${plural(read.length, "file")} already in `, h("a", { href: path`#/corpora/${target}` }, "the corpus"), ". "];
      fill(status, h("p.help", stored, waiting.length > 1 && `${plural(waiting.length - 1, "file")} still to read.`));
      if (target && !corpusId && !read.length) {
        await send("DELETE", path`/corpora/${target}`).finally(() => (target = null));
      }
      throw error;
    }
  }

  const whole = form("form.upload", upload, zone, status, options);
  return whole;
}

function formatOf({ format, parts, encoding }) {
  const inner = [...new Set(parts.map((part) => part.format))].filter((each) => each !== format);
  const name = inner.length ? `${format.toUpperCase()} of ${inner.join(", ").toUpperCase()}` : format.toUpperCase();
  return encoding ? `${name} in ${encoding}` : name;
}

export function howItWasRead(corpusId) {
  const describe = (report) =>
    h(
      "div.card",
      h(
        "p",
        h("strong", report.name),
        ` gave ${plural(report.added, "document")}`,
        report.updated > 0 && ` and replaced ${report.updated}`,
        `, read as ${formatOf(report)}.`,
      ),
      h(
        "p.help",
        Object.entries(report.fields).map(([role, column]) => [h("span.pair", `${role} ← `, h("code", column)), " "]),
      ),
      notes(report.notes),
      report.num_skipped > 0 &&
        h(
          "details.fold",
          h("summary", `${plural(report.num_skipped, "row")} skipped`),
          notes(report.skipped.map((each) => `${each.place}: ${each.reason}`)),
        ),
    );
  return reports.has(corpusId) && section("How it was read", null, reports.get(corpusId).toReversed().map(describe));
}
