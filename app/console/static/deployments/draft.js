// A change that is being tried out, and what the server says it would do.

import { call, deploymentPath } from "../core/api.js";

/**
 * One dry run is in flight at a time, and its answer is dropped if the draft has moved on, so the figures are
 * never those of a place that the slider has left. `onupdate` is called whenever there is something new to show.
 */
export class Draft {
  change = null;
  error = null;
  pending = false;
  label = 0;
  #asked = 0;

  constructor(live, onupdate) {
    const { test } = live.effect.after;
    const costs = (test?.labels?.[0] ?? test)?.costs ?? (live.kind === "softmax" ? {} : live.rule?.costs);
    Object.assign(this, {
      live,
      answer: live,
      onupdate,
      costs: costs ?? { false_positive: 1, false_negative: 1 },
    });
  }

  /** The query that prices both sides' mistakes. */
  get prices() {
    return { false_positive_cost: this.costs.false_positive, false_negative_cost: this.costs.false_negative };
  }

  moveTo(value) {
    const { kind, classes } = this.live;
    if (kind !== "multilabel") return this.#amend({ threshold: value });
    // Labels that are not named keep their thresholds, so only a previewed rule's need carrying over.
    const others = this.change?.rule ? this.answer.threshold : this.change?.threshold;
    this.#amend({ threshold: { ...others, [classes[this.label]]: value } });
  }

  follow(rule) {
    this.#amend({ rule });
  }

  reprice(costs) {
    this.costs = costs;
    const rule = this.change?.rule;
    this.#propose(rule?.costs ? { rule: { ...rule, costs } } : this.change);
  }

  reset() {
    this.#propose(null);
  }

  /** A softmax's least confidence and its costs are separate, so a change to one keeps the other. */
  #amend(change) {
    const { kind, threshold, rule } = this.live;
    this.#propose(kind === "softmax" ? { threshold, rule, ...this.change, ...change } : change);
  }

  async #propose(change) {
    this.change = change;
    this.#asked += 1;
    if (this.pending) return;
    this.pending = true;
    this.onupdate();
    let asked;
    let outcome;
    while (asked !== this.#asked) {
      asked = this.#asked;
      outcome = await this.#ask();
    }
    Object.assign(this, outcome, { pending: false });
    this.onupdate();
  }

  #ask() {
    const question = { json: this.change ?? {}, query: { dry_run: true, ...this.prices } };
    return call("PATCH", deploymentPath(this.live.name), question).then(
      ({ body }) => ({ answer: body, error: null }),
      (error) => ({ answer: this.live, change: null, error }),
    );
  }
}
