"""These checks keep out a model that would break a deployment's callers, or that cannot be its shadow."""

from app.core.errors import Problem
from app.registry.signature import Signature
from models.wording import listing


def require_deployable(model_id: str, new: Signature, replaced: Signature | None) -> None:
    if replaced and (incompatibility := _incompatibility(replaced, new)):
        raise Problem(
            409,
            "incompatible_model",
            f"{model_id} {incompatibility}, which would break callers. "
            'Deploy it under another name, or send "force": true.',
        )
    if not new.converged:
        detail = f'{model_id} did not converge: see its warnings. Train it again, or send "force": true.'
        raise Problem(409, "not_converged", detail)


def require_comparable(shadow_id: str, shadow: Signature, serving_id: str, serving: Signature) -> None:
    if not shadow.answers_like(serving):
        raise Problem(
            409,
            "incompatible_model",
            f"The shadow {shadow_id} has another kind or other classes than {serving_id}, so their answers "
            'cannot be compared. Choose another, or send "shadow": null.',
        )


def _incompatibility(old: Signature, new: Signature) -> str | None:
    """The result completes a sentence about the new model, or is None if callers would notice nothing."""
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
