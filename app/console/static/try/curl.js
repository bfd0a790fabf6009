// The same request as a shell command. The key stays out of it.

import { fill, h } from "../core/dom.js";
import { button } from "../ui/forms.js";
import { card, toast } from "../ui/parts.js";

const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export function curl(url, body) {
  const text = h("pre", { tabIndex: 0 });

  function refresh() {
    const lines = [
      `curl ${quote(new URL(url, location.href).href)}`,
      '-H "Authorization: Bearer $KEY"',
      "-H 'Content-Type: application/json'",
      `-d ${quote(JSON.stringify(body()))}`,
    ];
    fill(text, lines.join(" \\\n  "));
  }

  async function copy() {
    try {
      await navigator.clipboard.writeText(text.textContent);
      toast("Copied.");
    } catch {
      // Browsers lend their clipboard only to HTTPS and to localhost.
      getSelection().selectAllChildren(text);
      toast("The command is selected. Copy it with your keyboard.");
    }
  }

  refresh();
  const words = {
    title: "From a terminal",
    about: "Set KEY to your key first.",
    actions: button("Copy as curl", copy),
  };
  return { element: card(words, text), refresh };
}
