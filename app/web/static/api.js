// The public API, which is all that the workbench uses.

import { ask, field, h } from "./dom.js";

let asking = null;

export class ApiError extends Error {
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
}

/** A tag for paths, which escapes each value. */
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

export function withQuery(address, query) {
  const pairs = query instanceof URLSearchParams ? [...query] : Object.entries(query ?? {});
  const text = new URLSearchParams(pairs.filter(([, value]) => value != null && value !== "")).toString();
  return text ? `${address}?${text}` : address;
}

async function request(method, address, body) {
  const key = sessionStorage.getItem("key");
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = {
    ...(key && { Authorization: `Bearer ${key}` }),
    ...(isJson && { "Content-Type": "application/json" }),
  };
  // Relative, so that the service can sit under any prefix.
  const reply = await fetch(`.${address}`, { method, headers, body: isJson ? JSON.stringify(body) : body }).catch(
    () => {
      throw new ApiError("unreachable", "The service cannot be reached. Check that it is running, and try again.");
    },
  );
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => ({ detail: `The service answered ${reply.status}.` }));
  if (!["unauthorized", "forbidden"].includes(problem.code)) throw new ApiError(problem.code, problem.detail);
  if (key !== sessionStorage.getItem("key") || (await askForKey(key))) return request(method, address, body);
  throw new ApiError(problem.code, "This service needs its API key. Reload to enter it.");
}

/** Once, however many requests are waiting. The key lasts as long as the tab. */
function askForKey(refused) {
  const input = h("input", {
    type: "password",
    name: "key",
    required: true,
    pattern: "[ -~]+",
    autocomplete: "current-password",
  });
  const hint = refused
    ? "That key was refused. The workbench needs the full one."
    : "Whoever runs this service has it.";
  asking ??= ask("This service needs a key", field("API key", input, hint), "Continue").then((values) => {
    asking = null;
    if (values) sessionStorage.setItem("key", values.key.trim());
    else sessionStorage.removeItem("key");
    return values;
  });
  return asking;
}

export async function send(method, address, body) {
  const reply = await request(method, address, body);
  return reply.status === 204 ? null : reply.json();
}

export const get = (address, query) => send("GET", withQuery(address, query));
export const all = async (address, query) => (await get(address, { limit: 10000, ...query })).items;

/** Through a blob, since a plain link could not carry the key. */
export async function download(address, name) {
  const href = URL.createObjectURL(await (await request("GET", address)).blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
