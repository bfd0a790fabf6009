// Asks for a key, and keeps it once the server knows it.

import { call, Problem } from "../core/api.js";
import { h } from "../core/dom.js";
import { session, startSession } from "../core/session.js";
import { field, form, input, submit } from "./forms.js";
import { hint, note } from "./parts.js";

export function signIn() {
  const secret = input({ type: "password", required: true, autocomplete: "current-password" });
  requestAnimationFrame(() => secret.focus());

  async function onsubmit() {
    const key = secret.value.trim();
    if (/[^ -~]/.test(key)) throw new Problem({ detail: "No key has such characters." });
    startSession(key, (await call("GET", "v1/me", { key })).body);
  }

  return h(
    ".card.signin",
    h("h1", "Sign in"),
    session.farewell && note("warn", session.farewell),
    form(
      { onsubmit, actions: submit("Sign in") },
      field("API key", secret, "Kept until you close this tab."),
    ),
    hint("First time here? The admin key is in ", h("code", "admin.key"), " in the server's data directory."),
  );
}
