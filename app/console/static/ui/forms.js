// Labelled controls, and forms that show the server's refusal beside their button.

import { fill, h } from "../core/dom.js";
import { refusal } from "./parts.js";

export const field = (title, control, help) =>
  h(".field", h("label", h("span", title), control), help && h("small", help));

export const input = (properties) => h("input", { autocomplete: "off", spellcheck: false, ...properties });

export const numberInput = (properties) => input({ type: "number", step: "any", ...properties });

/** `options` are [value, text] pairs. */
export const optionsOf = (options) => options.map(([value, text]) => h("option", { value }, String(text)));

export const select = (options, properties = {}) => h("select", properties, optionsOf(options));

export const checkbox = (title, control) =>
  h("label.check", Object.assign(control, { type: "checkbox" }), title);

export const button = (text, onclick, style = "") => h(`button.${style}`, { type: "button", onclick }, text);

export const submit = (text, style = "primary") => h(`button.${style}`, { type: "submit" }, text);

/** A control's number, or undefined where it is blank, which leaves it out of JSON. */
export const numberIn = (control) => (control.value === "" ? undefined : Number(control.value));

export function form({ onsubmit, actions }, ...body) {
  const outcome = h(".stack");
  const element = h("form.stack", body, outcome, h(".actions", actions));
  element.onsubmit = async (event) => {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    fill(outcome);
    try {
      await onsubmit();
    } catch (error) {
      fill(outcome, refusal(error));
    }
    element.ariaBusy = null;
  };
  return element;
}
