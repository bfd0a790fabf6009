// The bar across the top: where to go, and who is signed in.

import { fill, h } from "../core/dom.js";
import { href } from "../core/navigation.js";
import { endSession, session } from "../core/session.js";
import { button } from "./forms.js";
import { badge, link } from "./parts.js";
import { themeSwitch } from "./theme.js";

const SECTIONS = { deployments: "Deployments", models: "Models", train: "Train", try: "Try it" };
const PARENTS = { compare: "models", jobs: "train" };

export function drawBar(section) {
  const { me } = session;
  const current = PARENTS[section] ?? section;
  const item = ([name, title]) =>
    h("a", { href: href(name), "aria-current": name === current ? "page" : null }, title);
  fill(
    document.querySelector(".bar"),
    link([], [h("img", { src: "console/icon.svg", alt: "" }), "linserve"], "brand"),
    me && h("nav", { "aria-label": "Main" }, Object.entries(SECTIONS).map(item)),
    h(
      ".account",
      me && h("span.who.wide", me.name !== me.role && me.name, badge(me.role)),
      h("a.button.quiet", { href: "docs" }, "API"),
      themeSwitch(),
      session.key && button("Sign out", () => endSession(), "quiet"),
    ),
  );
}
