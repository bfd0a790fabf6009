// A modal dialog. The browser keeps the focus inside it, and Escape closes it.

import { h } from "../core/dom.js";
import { visitSignal } from "../core/navigation.js";
import { button } from "./forms.js";

export function openDialog(title, ...body) {
  const dialog = h("dialog", { "aria-label": title, onclose: () => dialog.remove() }, h("h2", title), body);
  visitSignal().addEventListener("abort", () => dialog.close());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const cancel = (text = "Cancel") => button(text, ({ target }) => target.closest("dialog").close());
