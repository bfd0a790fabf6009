"""From a threshold or a rule, as a client wrote it, to the decision that is served."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from app.core.errors import invalid
from app.deployments.evidence import Evidence
from app.deployments.rule import CostMatrix, Costs, Rule, Rules
from app.deployments.schemas import Threshold
from models import rules
from models.arrays import Floats
from models.decision import Decision
from models.errors import Refusal
from models.labels import by_label, position
from models.model import Label

_SPELLINGS_A_CLASS = 10
"""Each name is looked up while other writers wait, so a request may not bring any number of them."""


def with_rule(decision: Decision, rule: Rules, evidence: Evidence, model_id: str) -> Decision:
    """Labels that have no rule keep the threshold they have."""
    kind, classes = decision.kind, decision.classes
    if isinstance(decision.threshold, tuple):
        thresholds = list(decision.threshold)
        for at, one in by_label(rule, classes, "rule").items():
            with _naming(classes[at]):
                thresholds[at] = _work_out(one, evidence, model_id, at)
        return Decision(kind, classes, tuple(thresholds))
    if isinstance(rule, dict):
        raise invalid("invalid_rule", f"Only a multi-label model takes a rule for each label, not a {kind}.")
    if kind == "logistic":
        return Decision(kind, classes, _work_out(rule, evidence, model_id, 0))
    if rule.costs is None or isinstance(rule.costs, Costs) or rule.empirical:
        raise invalid(
            "invalid_rule",
            'The one rule for a softmax is {"costs": {true class: {predicted class: cost}}}. '
            "Its threshold, the least confidence to answer at, is set as a number.",
        )
    costs = rules.untilted(cost_table(rule.costs, classes), evidence.model(model_id).class_weights)
    return Decision(kind, classes, decision.threshold, tuple(map(tuple, costs.tolist())))


def cost_table(costs: CostMatrix, classes: tuple[Label, ...]) -> Floats:
    """[true, predicted]. Unless it is listed, a mistake costs 1 and a right answer nothing."""
    table = 1 - np.eye(len(classes))
    names = set(costs).union(*costs.values())
    if len(names) > _SPELLINGS_A_CLASS * len(classes):
        raise invalid(
            "unknown_label", f"`costs` names {len(names):,} classes, and the model has {len(classes)}."
        )
    places = {name: position(name, classes, "costs", "the model") for name in names}
    for true, row in costs.items():
        table[places[true], [places[predicted] for predicted in row]] = list(row.values())
    return table


def shown(decision: Decision) -> Threshold:
    if isinstance(decision.threshold, tuple):
        return dict(zip(map(str, decision.classes), decision.threshold, strict=True))
    return decision.threshold


def _work_out(rule: Rule, evidence: Evidence, model_id: str, at: int) -> float:
    """The threshold for two classes, or for the label `at`."""
    costs = rule.costs
    if isinstance(costs, dict):
        raise invalid("invalid_rule", 'This model\'s costs are {"false_positive": …, "false_negative": …}.')
    if costs and not rule.empirical:
        model = evidence.model(model_id)
        weights = model.class_weights
        tilt = 1.0 if not weights else weights[at] if model.kind == "multilabel" else weights[1] / weights[0]
        # Only the logit turns class weights into a plain factor on the odds.
        if tilt == 1 or model.link == "logit":
            return rules.break_even(costs.false_positive, costs.false_negative, tilt)
    swept = evidence.to_choose_on(model_id, rule.on, needs_outcomes=rule.max_flag_rate is None).sweeps[at]
    if costs:
        return rules.cheapest(swept, costs.false_positive, costs.false_negative)
    if rule.maximize:
        return rules.maximize(swept, rule.maximize, rule.beta or 1.0)
    if rule.min_recall:
        return rules.min_recall(swept, rule.min_recall, rule.confidence)
    if rule.min_precision:
        return rules.min_precision(swept, rule.min_precision, rule.confidence)
    assert rule.max_flag_rate
    return rules.max_flag_rate(swept, rule.max_flag_rate)


@contextmanager
def _naming(label: Label) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(refusal.code, f"For the label {label!r}: {refusal.message}") from None
