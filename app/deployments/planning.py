"""Planning finds the state that a change leads to, or the reason why the change must not be made."""

from contextlib import suppress
from dataclasses import replace

from app.deployments import choosing
from app.deployments.compatibility import require_comparable, require_deployable
from app.deployments.evidence import Evidence
from app.deployments.rule import Rules
from app.deployments.schemas import Change
from app.deployments.state import State, Variant
from app.deployments.thresholds import plan_policy
from models.decisions.policies import AnyPolicy
from models.decisions.policies.multilabel import MultilabelPolicy
from models.errors import Refusal
from models.labels import by_label


def plan(evidence: Evidence, before: State | None, change: Change) -> State:
    """`before` is None for a new deployment."""
    model_id = before.serving.model if before and change.model is None else str(change.model)
    if before and model_id == before.serving.model:
        kind = before.kind
        serving = before.serving
    else:
        signature = evidence.model(model_id)
        if not change.force:
            require_deployable(model_id, signature, evidence.model(before.serving.model) if before else None)
        kind = signature.kind
        serving = Variant(model_id, signature.default_policy)
    policy, rule = plan_policy(evidence, before, serving, change)
    serving = replace(serving, policy=policy)
    shadow = _plan_shadow(evidence, before, serving, rule, change)
    variants = (serving, shadow) if shadow else (serving,)
    state = replace(before, kind=kind, variants=variants) if before else State(kind=kind, variants=variants)
    return replace(
        state,
        rule=rule,
        on_missing=change.on_missing or state.on_missing,
        on_unseen=change.on_unseen or state.on_unseen,
    )


def _plan_shadow(
    evidence: Evidence, before: State | None, serving: Variant, rule: Rules | None, change: Change
) -> Variant | None:
    """A shadow decides by the rule, worked out on its own scores; failing that, by the same threshold."""
    earlier = before.shadow if before else None
    is_swap = before is not None and before.serving.model != serving.model
    if "shadow" in change.model_fields_set:
        model_id = change.shadow
    else:
        is_promoted = is_swap and earlier is not None and earlier.model == serving.model
        model_id = earlier.model if earlier and not is_promoted else None
    if model_id is None:
        return None
    is_same_pair = earlier is not None and earlier.model == model_id and not is_swap
    if not is_same_pair:
        require_comparable(model_id, evidence.model(model_id), serving.model, evidence.model(serving.model))
    policy = serving.policy
    if policy and rule:
        if is_same_pair and earlier and earlier.policy and change.rule is None:
            policy = _where_ruled(earlier.policy, policy, rule)
        else:
            with suppress(Refusal):
                policy = choosing.with_rule(policy, rule, evidence, model_id)
    return Variant(model_id, policy, share=0.0)


def _where_ruled(own: AnyPolicy, served: AnyPolicy, rule: Rules) -> AnyPolicy:
    """The shadow keeps its own thresholds where the rule stands, and takes the served ones elsewhere."""
    if not (isinstance(own, MultilabelPolicy) and isinstance(served, MultilabelPolicy)):
        return own
    return served.with_thresholds({at: own.thresholds[at] for at in by_label(rule, own.classes, "rule")})
