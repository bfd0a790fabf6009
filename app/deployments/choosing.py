"""A rule chooses a policy's threshold, or a softmax's costs."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from app.core.errors import invalid
from app.deployments.evidence import Evidence
from app.deployments.rule import CostMatrix, Rule, Rules
from models.arrays import Floats
from models.decisions import rules
from models.decisions.policies import AnyPolicy
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.policies.multilabel import MultilabelPolicy
from models.decisions.sweep import Sweep
from models.errors import Refusal
from models.labels import Label, by_label, positions

_SPELLINGS_A_CLASS = 10
"""Each name is looked up while other writers wait, so a request may not bring any number of them."""

_CHOOSERS: dict[str, Callable[[Sweep, Any, Rule], float]] = {
    "costs": lambda swept, costs, _: rules.cheapest(swept, costs.false_positive, costs.false_negative),
    "maximize": lambda swept, measure, rule: rules.maximize(swept, measure, rule.beta or 1.0),
    "min_recall": lambda swept, least, rule: rules.min_recall(swept, least, rule.confidence),
    "min_precision": lambda swept, least, rule: rules.min_precision(swept, least, rule.confidence),
    "max_flag_rate": lambda swept, most, _: rules.max_flag_rate(swept, most),
}
"""Each goal of a rule has a function that takes the swept scores, the goal's value and the whole rule."""


def with_rule(policy: AnyPolicy, rule: Rules, evidence: Evidence, model_id: str) -> AnyPolicy:
    """The rule is worked out on the scores of this model. Labels that have no rule keep their thresholds."""
    match policy, rule:
        case MultilabelPolicy() as policy, _:
            by_position: dict[int, Rule] = by_label(rule, policy.classes, "rule")
            return policy.with_thresholds(
                {at: _label_threshold(policy, at, one, evidence, model_id) for at, one in by_position.items()}
            )
        case BinaryPolicy() as policy, Rule() as rule:
            weights = evidence.model(model_id).class_weights
            odds_factor = weights[1] / weights[0] if weights else 1.0
            return replace(policy, threshold=_threshold(rule, evidence, model_id, 0, odds_factor))
        case MulticlassPolicy() as policy, Rule(costs=dict() as matrix, empirical=None | False):
            costs = rules.without_class_weights(
                cost_table(matrix, policy.classes), evidence.model(model_id).class_weights
            )
            return replace(policy, costs=tuple(map(tuple, costs.tolist())))
        case _, dict():
            kind = evidence.model(model_id).kind
            raise invalid(
                "invalid_rule", f"Only a multi-label model takes a rule for each label, not a {kind}."
            )
    raise invalid(
        "invalid_rule",
        'The one rule for a softmax is {"costs": {true class: {predicted class: cost}}}. '
        "Its threshold, the least confidence to answer at, is set as a number.",
    )


def cost_table(costs: CostMatrix, classes: tuple[Label, ...]) -> Floats:
    """The table is [true, predicted]. Unless it is listed, a mistake costs 1 and a right answer nothing."""
    table = 1 - np.eye(len(classes))
    names = sorted(set(costs).union(*costs.values()))
    if len(names) > _SPELLINGS_A_CLASS * len(classes):
        raise invalid(
            "unknown_label", f"`costs` names {len(names):,} classes, and the model has {len(classes)}."
        )
    places = dict(zip(names, positions(names, classes, "costs", "the model"), strict=True))
    for true, row in costs.items():
        table[places[true], [places[predicted] for predicted in row]] = list(row.values())
    return table


def _label_threshold(
    policy: MultilabelPolicy, at: int, rule: Rule, evidence: Evidence, model_id: str
) -> float:
    weights = evidence.model(model_id).class_weights
    try:
        return _threshold(rule, evidence, model_id, at, weights[at] if weights else 1.0)
    except Refusal as refusal:
        refusal.detail = f"For the label {policy.classes[at]!r}: {refusal.detail}"
        raise


def _threshold(rule: Rule, evidence: Evidence, model_id: str, output: int, odds_factor: float) -> float:
    """The fit's class weights multiplied this output's odds by `odds_factor`."""
    costs = rule.costs
    if isinstance(costs, dict):
        raise invalid("invalid_rule", 'This model\'s costs are {"false_positive": …, "false_negative": …}.')
    # Only the logit turns class weights into a plain factor on the odds.
    if costs and not rule.empirical and (odds_factor == 1 or evidence.model(model_id).link == "logit"):
        return rules.break_even(costs.false_positive, costs.false_negative, odds_factor)
    scores = evidence.to_choose_on(model_id, rule.on, needs_outcomes=rule.max_flag_rate is None)
    return _CHOOSERS[rule.goal](scores.sweeps[output], getattr(rule, rule.goal), rule)
