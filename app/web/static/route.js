// The address after # holds all that a page shows, so that any view can be shared.

import { withQuery } from "./api.js";

export function current() {
  const [address, query] = (location.hash.slice(1) || "/").split(/\?(.*)/s);
  return { address, query: new URLSearchParams(query) };
}

export function go(address) {
  location.hash = address;
}

/** Note a choice in the address without drawing the page again. An empty value removes it. */
export function remember(changes) {
  const { address, query } = current();
  for (const [name, value] of Object.entries(changes)) query.set(name, value ?? "");
  history.replaceState(null, "", `#${withQuery(address, query)}`);
}

export const redraw = () => dispatchEvent(new Event("redraw"));
