// Building the page. Strings only ever become text nodes, so users' text stays text.

/** An element. `spec` is a tag with classes, such as "p.note". */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const props = rest[0]?.constructor === Object ? rest.shift() : {};
  fill(node, ...rest);
  for (const [name, value] of Object.entries(props)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") { for (const rule of Object.entries(value)) node.style.setProperty(...rule); }
    else if (name === "value") node.value = value ?? "";
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return node;
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);
export const failure = (error) => h("p.error", { role: "alert" }, prose(error.message));

/** The service's messages put field names in backticks. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", part) : part));

/** A box that shows what `work` gives, or why it failed. Only the latest `reload` is shown. */
export function later(work, text) {
  const box = h("div", loading(text));
  let turn = 0;
  box.reload = async () => {
    const own = ++turn;
    box.setAttribute("aria-busy", true);
    const content = await work().catch(failure);
    if (own === turn) fill(box, content).removeAttribute("aria-busy");
  };
  box.reload();
  return box;
}

/** A form that is inert while `submit` runs, and shows its error. */
export function form(spec, submit, ...children) {
  const outcome = h("div.outcome");
  async function onsubmit(event) {
    event.preventDefault();
    if (node.hasAttribute("aria-busy")) return;
    node.setAttribute("aria-busy", true);
    fill(outcome);
    try {
      await submit(Object.fromEntries(new FormData(node)), node);
    } catch (error) {
      fill(outcome, failure(error));
    }
    node.removeAttribute("aria-busy");
  }
  const node = h(spec, { onsubmit }, children, outcome);
  return node;
}

/** With an `id`, the button keeps the focus when the page is drawn again. */
export const action = (label, run, kind = "", id) => form("form.action", run, h(`button${kind}`, { id }, label));
export const field = (label, control, hint) =>
  h("label.field", h("span", label), control, hint && h("small", prose(hint)));

export function select(props, options) {
  return h(
    "select",
    props,
    options.map((each) => (Array.isArray(each) ? h("option", { value: each[0] }, each[1]) : h("option", each))),
  );
}

export function toast(message) {
  const node = fill(document.getElementById("toast"), message);
  clearTimeout(node.timer);
  node.timer = setTimeout(() => fill(node), 4000);
}

/** A modal question. It resolves to the form's values, or to null. */
export function ask(title, content, verb) {
  return new Promise((resolve) => {
    function done(values) {
      resolve(values);
      dialog.remove();
    }
    const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
    const body = form("form", done, h("h2", title), content, h("div.row", h("button.primary", verb), cancel));
    const dialog = h("dialog", { "aria-label": title, onclose: () => done(null) }, body);
    document.body.append(dialog);
    dialog.showModal();
  });
}
