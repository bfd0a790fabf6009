// The one way that elements are made. A string child is always a text node, never markup.

/** h("a.button", { href }, "Text"). The properties may be left out, and so may any child, as null or false. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  const { style = {}, ...properties } = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.className = classes.filter(Boolean).join(" ");
  fill(element, rest);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}
