// A link to a model that is known only by its id.

import { get, modelPath } from "../core/api.js";
import { fill } from "../core/dom.js";
import { link } from "../ui/parts.js";
import { modelName } from "./words.js";

const names = new Map(); // A model never changes, so each is asked for once.

/** It shows the model's name as soon as that is known. */
export function modelLink(id) {
  if (!id) return "None";
  const anchor = Object.assign(link(["models", id], modelName({ id })), { title: id });
  if (!names.has(id)) names.set(id, get(modelPath(id)).then(modelName));
  names.get(id).then(
    (name) => fill(anchor, name),
    () => names.delete(id),
  );
  return anchor;
}
