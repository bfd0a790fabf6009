"""A change's `threshold` and `rule` lead to the serving policy, and to the rule that then stands.

A threshold belongs to its model's scores. So none crosses to another model, and none falls back to a default,
unless the client says so.
"""

from app.core.errors import Problem, invalid
from app.deployments.choosing import with_rule
from app.deployments.evidence import Evidence
from app.deployments.rule import Rule, Rules
from app.deployments.schemas import Change
from app.deployments.state import State, Variant
from models.decisions.policies import AnyPolicy
from models.labels import Label, by_label


def plan_policy(
    evidence: Evidence, before: State | None, serving: Variant, change: Change
) -> tuple[AnyPolicy | None, Rules | None]:
    """`serving` has the policy to start from: the present one, or a new model's default."""
    policy = serving.policy
    if policy is None:
        if change.threshold is not None or change.rule is not None:
            raise invalid("no_threshold", f"{serving.model} is a regression, which has no threshold or rule.")
        return None, None
    if policy.per_label:
        return _plan_labels(evidence, before, serving.model, policy, change)
    if before and before.serving.model != serving.model:
        return _apply(evidence, serving.model, policy, change, _rule_across_swap(before, policy, change))
    if _keeps_rule(change):
        return policy, before.rule if before else None
    return _apply(evidence, serving.model, policy, change, change.rule)


def _keeps_rule(change: Change) -> bool:
    return change.model_fields_set.isdisjoint(("threshold", "rule"))


def _apply(
    evidence: Evidence, model_id: str, policy: AnyPolicy, change: Change, rule: Rules | None
) -> tuple[AnyPolicy, Rules | None]:
    threshold = change.threshold
    if rule is None:
        if threshold is not None:
            return policy.with_threshold(threshold), None
        if "threshold" in change.model_fields_set:
            raise invalid(
                "invalid_threshold", "threshold is null. Send a number from 0 to 1, or leave it out."
            )
        return policy.without_rule(), None
    if policy.may_decline:
        # Its rule chooses the class, and leaves the least confidence to the client.
        policy = policy.with_threshold(threshold or 0.0)
    elif threshold is not None:
        if not isinstance(rule, dict):
            raise invalid(
                "invalid_request", "A rule works the threshold out. Send threshold or rule, not both."
            )
        policy = policy.with_threshold(threshold)
    return with_rule(policy, rule, evidence, model_id), rule


def _rule_across_swap(before: State, policy: AnyPolicy, change: Change) -> Rules | None:
    inherits = "rule" not in change.model_fields_set and change.threshold is None
    rule = before.rule if inherits else change.rule
    would_lose_confidence = policy.may_decline and inherits and before.shown()["threshold"]
    if change.threshold is None and (rule is None or would_lose_confidence):
        raise _threshold_required(before)
    return rule


def _plan_labels(
    evidence: Evidence, before: State | None, model_id: str, policy: AnyPolicy, change: Change
) -> tuple[AnyPolicy, Rules | None]:
    """The labels that the change does not name keep their rules."""
    labels = policy.classes
    given = {"threshold": change.threshold, "rule": change.rule}
    named = {
        at for field, value in given.items() if value is not None for at in by_label(value, labels, field)
    }
    untouched = [str(label) for at, label in enumerate(labels) if at not in named]
    clears_rules = change.rule is None and "rule" in change.model_fields_set
    earlier = _by_name(before.rule, before.classes, labels) if before and not clears_rules else {}
    kept = {label: earlier[label] for label in untouched if label in earlier}
    is_swap = before is not None and before.serving.model != model_id
    if before and is_swap and len(kept) < len(untouched):
        raise _threshold_required(before, " for every label")
    policy, rule = _apply(evidence, model_id, policy, change, change.rule)
    if not (before and kept):
        return policy, rule
    if is_swap:
        policy = with_rule(policy, kept, evidence, model_id)
    if not named and labels == before.classes:
        return policy, before.rule
    rules = kept | _by_name(rule, labels, labels)
    return policy, {name: rules[name] for name in map(str, labels) if name in rules}


def _by_name(rule: Rules | None, own: tuple[Label, ...], labels: tuple[Label, ...]) -> dict[str, Rule]:
    """The rule was written for the labels `own`. One rule for all of those stands for each of `labels`."""
    if isinstance(rule, dict):
        by_position: dict[int, Rule] = by_label(rule, own, "rule")
        return {str(own[at]): one for at, one in by_position.items()}
    return dict.fromkeys(map(str, labels), rule) if rule else {}


def _threshold_required(before: State, scope: str = "") -> Problem:
    threshold = before.shown()["threshold"]
    was = "" if threshold is None else f" It is {threshold} now."
    return invalid(
        "threshold_required",
        "A threshold belongs to its model's scores, "
        f'so a new model needs "threshold" or "rule"{scope}.{was}',
    )
