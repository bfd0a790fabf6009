// Who is signed in. The key lasts as long as the browser's tab.

import { redraw } from "./navigation.js";

export const session = { key: sessionStorage.getItem("key"), me: null, farewell: null };

export const may = (right) => session.me.rights.includes(right);

export function startSession(key, me) {
  sessionStorage.setItem("key", key);
  Object.assign(session, { key, me, farewell: null });
  redraw();
}

export function endSession(farewell = null) {
  sessionStorage.removeItem("key");
  Object.assign(session, { key: null, me: null, farewell });
  redraw();
}
