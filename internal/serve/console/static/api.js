// Calls the HTTP API. Its addresses are relative, so a proxy may add a prefix.

import { query } from "./dom.js";

const tokenKey = `idmint token ${location.pathname}`;
const timeout = 30_000;

/** An error for the user to read, with the input at fault if that is known. */
export class Problem extends Error {
  constructor(message, { field, status } = {}) {
    super(message);
    this.field = field;
    this.status = status;
  }
}

export const token = {
  get: () => sessionStorage.getItem(tokenKey),
  set: (secret) => sessionStorage.setItem(tokenKey, secret),
  forget: () => sessionStorage.removeItem(tokenKey),
};

/** Fires "refused" when the server stops accepting the stored token. */
export const events = new EventTarget();

async function send(method, path, { params = {}, body, headers = {}, secret } = {}) {
  const bearer = secret ?? token.get();
  // A header holds bytes, and the token file is UTF-8.
  if (bearer) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(bearer))}`;
  if (body) headers["Content-Type"] = "application/json";
  const response = await fetch(`v1/${path}${query(params)}`, {
    method, headers, body: body && JSON.stringify(body), cache: "no-store", signal: AbortSignal.timeout(timeout),
  }).catch(() => {
    throw new Problem("the server did not answer: check that it is running, and try again");
  });
  const { ok, status } = response;
  const reply = await response.json().catch(() => null);
  if (ok && reply) return { status, reply };
  if (status === 401 && secret === undefined) events.dispatchEvent(new Event("refused"));
  const detail = reply?.detail ?? `the reply (status ${status}) did not come from idmint: check any proxy in front of it`;
  throw new Problem(detail, { field: reply?.field, status });
}

const call = async (...request) => (await send(...request)).reply;

/** Makes text one segment of a path. A browser would resolve dots, however they are escaped. */
function segment(field, text) {
  if (text === "") throw new Problem("this is empty: fill it in", { field });
  if (text === "." || text === "..") throw new Problem("this is only dots: use letters or digits", { field });
  return encodeURIComponent(text);
}

const at = (name) => `sequences/${segment("name", name)}`;

export const api = {
  whoami: (secret) => call("GET", "token", { secret }),
  health: () => call("GET", "health"),
  list: (params) => call("GET", "sequences", { params }),
  status: (name, scope) => call("GET", at(name), { params: { scope } }),
  stats: (name, params) => call("GET", `${at(name)}/stats`, { params }),
  next: (name, params) => call("POST", `${at(name)}/next`, { params }),
  preview: (spec) => call("POST", "preview", { body: spec }),
  decode: (id, name, params) => call("GET", `${name ? `${at(name)}/` : ""}decode/${segment("id", id)}`, { params }),
  /** Resolves to whether the sequence is new. It never changes one that exists. */
  define: async (name, spec) => (await send("PUT", at(name), { body: spec, headers: { "If-None-Match": "*" } })).status === 201,
};
