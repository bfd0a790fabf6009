// Calls to linserve. The key leaves the browser here alone, in the Authorization header.

import { path, visitSignal } from "./navigation.js";
import { endSession, session } from "./session.js";

const PATIENCE = 45_000;

/** A problem document, as an error. */
export class Problem extends Error {
  constructor(document) {
    super(document.detail);
    Object.assign(this, document);
  }
}

/** What to tell the user. An error that is the page's own fault also goes to the browser's log. */
export function explain(error) {
  if (!(error instanceof Problem) && error.name !== "AbortError") reportError(error);
  return error.message;
}

export const modelPath = (...parts) => `v1/models/${path(...parts)}`;

export const deploymentPath = (...parts) => `v1/deployments/${path(...parts)}`;

/** The answer's `body` and `etag`. Only a read is dropped when the user leaves the page. */
export async function call(method, url, { query = {}, json, file, headers, key = session.key } = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const limits = [method === "GET" && visitSignal(), !file && AbortSignal.timeout(PATIENCE)];
  const response = await fetch(given.length ? `${url}?${new URLSearchParams(given)}` : url, {
    method,
    body: file ?? JSON.stringify(json),
    headers: { Authorization: `Bearer ${key}`, ...headers },
    cache: "no-store",
    signal: AbortSignal.any(limits.filter(Boolean)),
  }).catch((error) => {
    throw error.name === "AbortError" ? error : unreachable(method !== "GET" && !query.dry_run);
  });
  if (response.ok) {
    return {
      body: response.status === 204 ? null : await response.json(),
      etag: response.headers.get("ETag"),
    };
  }
  if (response.status === 401 && key === session.key) endSession("That key is no longer accepted.");
  const { status } = response;
  throw new Problem(
    await response.json().catch(() => ({ status, detail: `The server answered ${status}.` })),
  );
}

export const get = async (url, query) => (await call("GET", url, { query })).body;

export const post = async (url, json, query) => (await call("POST", url, { json, query })).body;

/** Every item of a collection. */
export async function all(url, query) {
  const items = [];
  let cursor;
  do {
    const page = await get(url, { ...query, limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next;
  } while (cursor);
  return items;
}

/** The job, once it has ended. */
export async function finished(job, onprogress) {
  const signal = visitSignal();
  let latest = job;
  while (["queued", "running"].includes(latest.status)) {
    signal.throwIfAborted();
    onprogress?.(latest);
    latest = await get(`v1/jobs/${path(job.id)}`, { wait: 1 });
  }
  return latest;
}

function unreachable(mayHaveWritten) {
  const doubt = mayHaveWritten ? " The request may have gone through, so check before you repeat it." : "";
  return new Problem({ code: "unreachable", detail: `linserve did not answer.${doubt}` });
}
