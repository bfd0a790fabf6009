"""The state that a change leads to, or the reason why it must not be made."""

from contextlib import suppress
from dataclasses import replace

from app.core.errors import Problem, invalid
from app.deployments import choosing
from app.deployments.evidence import Evidence
from app.deployments.rule import RULES, Rule, Rules
from app.deployments.schemas import Change
from app.deployments.state import State
from app.registry.signature import Signature
from models.decision import Decision, default_decision, default_threshold, with_threshold
from models.errors import Refusal
from models.labels import by_label
from models.model import Label
from models.wording import listing


def plan(evidence: Evidence, before: State | None, change: Change) -> State:
    """`before` is None for a new deployment."""
    model_id = before.model if before and change.model is None else str(change.model)
    swapped = before is not None and model_id != before.model
    state = before if before and not swapped else _with_model(evidence, before, model_id, change.force)
    state = replace(
        state, on_missing=change.on_missing or state.on_missing, on_unseen=change.on_unseen or state.on_unseen
    )
    if state.kind == "multilabel":
        state = _with_label_decisions(evidence, before, state, change)
    else:
        rule = (
            _rule_across_swap(before, state, change) if before and swapped and state.decision else change.rule
        )
        state = _with_decision(evidence, state, change, rule)
    shadow = change.shadow if "shadow" in change.model_fields_set else state.shadow
    return _with_shadow(evidence, before, state, shadow, has_new_rule=change.rule is not None)


def _with_model(evidence: Evidence, before: State | None, model_id: str, force: bool) -> State:
    """A model with its default decision. A shadow that is promoted is a shadow no longer."""
    model = evidence.model(model_id)
    if not force:
        if before and (incompatibility := _incompatibility(evidence.model(before.model), model)):
            raise Problem(
                409,
                "incompatible_model",
                f"{model_id} {incompatibility}, which would break callers. "
                'Deploy it under another name, or send "force": true.',
            )
        if not model.converged:
            detail = f'{model_id} did not converge: see its warnings. Train it again, or send "force": true.'
            raise Problem(409, "not_converged", detail)
    decision = default_decision(model.kind, model.classes) if model.classes else None
    threshold = None if decision is None else default_threshold(model.kind)
    fresh = State(model=model_id, kind=model.kind, decision=decision, threshold=threshold)
    if before is None:
        return fresh
    shadow = None if before.shadow == model_id else before.shadow
    return replace(fresh, shadow=shadow, on_missing=before.on_missing, on_unseen=before.on_unseen)


def _incompatibility(old: Signature, new: Signature) -> str | None:
    if not new.has_classes_of(old):
        return f"has the classes {list(new.classes)}, not {list(old.classes)}"
    if not new.answers_like(old):
        return f"is a {new.kind} model, not a {old.kind} one"
    was = old.inputs
    now = new.inputs
    differences = {
        "also needs": [name for name in now if name not in was],
        "does not take": [name for name in was if name not in now],
        "has another type for": [name for name in now if was.get(name, now[name]) != now[name]],
    }
    if any(differences.values()):
        return " and ".join(f"{words} {listing(names)}" for words, names in differences.items() if names)
    return None if list(was) == list(now) else f"takes its inputs in another order ({listing(list(now))})"


def _rule_across_swap(before: State, state: State, change: Change) -> Rules | None:
    """No threshold crosses to another model, and none falls back to a default, unless the client says so."""
    inherits = "rule" not in change.model_fields_set and change.threshold is None
    rule = RULES.validate_python(before.rule) if inherits else change.rule
    keeps_confidence = state.kind == "softmax" and inherits and before.threshold
    if change.threshold is None and (rule is None or keeps_confidence):
        raise _threshold_required(before)
    return rule


def _threshold_required(before: State, scope: str = "") -> Problem:
    was = "" if before.threshold is None else f" It is {before.threshold} now."
    return invalid(
        "threshold_required",
        "A threshold belongs to its model's scores, "
        f'so a new model needs "threshold" or "rule"{scope}.{was}',
    )


def _with_label_decisions(evidence: Evidence, before: State | None, state: State, change: Change) -> State:
    """A multi-label model's labels that the change does not name keep their rules."""
    labels = state.classes
    named = [
        by_label(part, labels, "threshold") for part in (change.threshold, change.rule) if part is not None
    ]
    untouched = [str(label) for at, label in enumerate(labels) if not any(at in part for part in named)]
    clears_rules = change.rule is None and "rule" in change.model_fields_set
    earlier = _rules_by_label(before, labels) if before and not clears_rules else {}
    kept = {label: earlier[label] for label in untouched if label in earlier}
    swapped = before is not None and before.model != state.model
    if before and swapped and len(kept) < len(untouched):
        raise _threshold_required(before, " for every label")
    changed = _with_decision(evidence, state, change, change.rule)
    if not kept or not (named or swapped):
        return changed
    if swapped:
        assert changed.decision
        decision = choosing.with_rule(changed.decision, kept, evidence, state.model)
        changed = replace(changed, decision=decision, threshold=choosing.shown(decision))
    if before and not named:
        return replace(changed, rule=before.rule)
    rules = kept | _rules_by_label(changed, labels)
    in_order = {name: rules[name] for name in map(str, labels) if name in rules}
    return replace(changed, rule=RULES.dump_python(in_order, exclude_none=True))


def _rules_by_label(state: State, labels: tuple[Label, ...]) -> dict[str, Rule]:
    """One rule for all stands for each of `labels`."""
    rule = RULES.validate_python(state.rule)
    if isinstance(rule, dict):
        by_place: dict[int, Rule] = by_label(rule, state.classes, "rule")
        return {str(state.classes[at]): one for at, one in by_place.items()}
    return dict.fromkeys(map(str, labels), rule) if rule else {}


def _with_decision(evidence: Evidence, state: State, change: Change, rule: Rules | None) -> State:
    decision, threshold = state.decision, change.threshold
    if decision is None:
        if threshold is not None or rule is not None:
            raise invalid("no_threshold", f"{state.model} is a regression, which has no threshold or rule.")
        return state
    if threshold is None and "threshold" in change.model_fields_set and rule is None:
        raise invalid("invalid_threshold", "threshold is null. Send a number from 0 to 1, or leave it out.")
    if rule is None:
        if threshold is None:
            kept = replace(state, rule=None, decision=replace(decision, costs=None))
            return kept if "rule" in change.model_fields_set else state
        decision = with_threshold(decision, threshold)
        shown = choosing.shown(decision) if isinstance(threshold, dict) else threshold
        return replace(state, rule=None, decision=decision, threshold=shown)
    if threshold is not None and state.kind != "softmax" and not isinstance(rule, dict):
        raise invalid("invalid_request", "A rule works the threshold out. Send threshold or rule, not both.")
    if threshold is not None or state.kind == "softmax":
        decision = with_threshold(decision, threshold or 0.0)
    decision = choosing.with_rule(decision, rule, evidence, state.model)
    written = RULES.dump_python(rule, exclude_none=True)
    return replace(state, rule=written, decision=decision, threshold=choosing.shown(decision))


def _with_shadow(
    evidence: Evidence, before: State | None, state: State, shadow: str | None, *, has_new_rule: bool
) -> State:
    """The shadow decides by the rule, worked out on its own scores; failing that, by the same threshold."""
    if shadow is None:
        return replace(state, shadow=None, shadow_decision=None)
    is_new_pair = before is None or (before.model, before.shadow) != (state.model, shadow)
    if is_new_pair and not evidence.model(shadow).answers_like(evidence.model(state.model)):
        raise Problem(
            409,
            "incompatible_model",
            f"The shadow {shadow} has another kind or other classes than {state.model}, so their answers "
            'cannot be compared. Choose another, or send "shadow": null.',
        )
    decision = state.decision
    if decision and (rule := RULES.validate_python(state.rule)):
        if before and before.shadow_decision and not (is_new_pair or has_new_rule):
            decision = _where_ruled(before.shadow_decision, decision, rule)
        else:
            with suppress(Problem, Refusal):
                decision = choosing.with_rule(decision, rule, evidence, shadow)
    return replace(state, shadow=shadow, shadow_decision=decision)


def _where_ruled(own: Decision, served: Decision, rule: Rules) -> Decision:
    """The shadow keeps its own thresholds where the rule stands, and takes the served ones elsewhere."""
    if not (isinstance(own.threshold, tuple) and isinstance(served.threshold, tuple)):
        return own
    ruled = by_label(rule, served.classes, "rule")
    pairs = enumerate(zip(own.threshold, served.threshold, strict=True))
    return replace(own, threshold=tuple(its if at in ruled else theirs for at, (its, theirs) in pairs))
