// Addresses, and the lifetime of a visit to one.

let visit = new AbortController();

/** Whatever the last page was still reading or polling stops here. */
export function beginVisit() {
  visit.abort();
  visit = new AbortController();
}

export const visitSignal = () => visit.signal;

export const path = (...parts) => parts.map(encodeURIComponent).join("/");

export const href = (...parts) => `#/${path(...parts)}`;

export const address = () => location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);

export const redraw = () => dispatchEvent(new HashChangeEvent("hashchange"));

export function go(...parts) {
  if (location.hash === href(...parts)) redraw();
  else location.hash = href(...parts);
}
