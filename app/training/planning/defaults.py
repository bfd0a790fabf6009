"""A request is completed from the model that it is `like`, and then from the defaults of its kind."""

from collections.abc import Collection
from typing import Any

from app.core.errors import invalid
from app.training.schemas import TrainingRequest
from models.families.links import DEFAULT_LINK
from models.families.tweedie import DEFAULT_POWER
from models.features.number import Number
from models.kinds import KINDS, Target
from models.model import Model

_NOT_INHERITED = ("dataset", "test_dataset", "like", "name", "exclude")
_DEFAULTS = {
    "alpha": "auto",
    "penalty": "l2",
    "C": 1.0,
    "l1_ratio": 0.5,
    "link": DEFAULT_LINK,
    "test_size": 0.2,
    "power": DEFAULT_POWER,
    "max_pairs": 60,
}
_UNDER_AUTO = {
    **dict.fromkeys(["alpha", "C", "penalty", "l1_ratio", "learning_rate"]),
    "degree": 1,
    "standardize": True,
    "fit_intercept": True,
    "solver": "auto",
}
"""With learnt penalties, these fields can have only these values."""
_USES = {
    "alpha": "regressions with a penalty; a classifier takes `C`",
    "penalty": "classifiers; a regression's `kind` names its penalty",
    "C": "classifiers with a penalty; regressions take `alpha`",
    "l1_ratio": "an elastic net",
    "link": "the kinds logistic and multilabel",
    "positive_class": "the kind logistic, and a softmax of two classes",
    "class_weight": "classifiers; `sample_weight` weighs rows",
    "learning_rate": "the solver gradient_descent",
    "test_size": "jobs without a `test_dataset`",
    "power": "the kind tweedie",
    "exposure": "the kinds poisson, gamma and tweedie",
    "max_pairs": '`"terms": "auto"`',
}


def complete(request: TrainingRequest, inherited: dict[str, Any]) -> TrainingRequest:
    """In the completed request, a field is null only if it has no default or does not apply."""
    given = request.model_dump(exclude_unset=True)
    fields = request.model_dump() | inherited | given
    for name in ("target", "kind"):
        if fields[name] is None:
            raise invalid(
                "invalid_request", f"`{name}` is required, unless `like` names a model that has one."
            )
    fields |= {name: default for name, default in _DEFAULTS.items() if fields[name] is None}
    if given.get("l1_ratio") is not None and given.get("penalty") is None:  # This is scikit-learn's spelling.
        fields["penalty"] = {0: "l2", 1: "l1"}.get(given["l1_ratio"], "elasticnet")
    if given.get("learning_rate") and given.get("solver", "auto") == "auto":
        fields["solver"] = "gradient_descent"
    if fields["terms"] == "auto":
        for name, value in _UNDER_AUTO.items():
            if given.get(name) not in (None, value):
                detail = (
                    f'`{name}` has no use with `"terms": "auto"`, which learns its own terms and penalties.'
                )
                raise invalid("inapplicable_field", detail)
        fields |= _UNDER_AUTO
    implied = _implied(fields)
    for name in _inapplicable(fields):
        if given.get(name) not in (None, implied.get(name)):
            raise invalid("inapplicable_field", f"`{name}` has no use in this job. It is for {_USES[name]}.")
        fields[name] = None
    return TrainingRequest(**fields)


def inheritance(model: Model, earlier: dict[str, Any], request: TrainingRequest) -> dict[str, Any]:
    """`like` hands down these fields from a model and its `earlier` request, which an import lacks."""
    inputs = model.encoder.inputs
    fields: dict[str, Any] = earlier | {
        "kind": model.kind,
        "target": list(model.target) if isinstance(model.target, tuple) else model.target,
        "features": [input.name for input in inputs if input.name != model.exposure],
        "categorical": [input.name for input in inputs if input.has_levels] or None,
        "power": model.power,
        "exposure": model.exposure,
        "monotone": model.monotone or None,
    }
    if any(
        len(spline) > 1 or isinstance(inputs[spline[0].input], Number) for spline in model.encoder.splines
    ):
        fields["terms"] = "auto"  # Only such a model has a pair, or a curve for a number.
    if model.traits.target is Target.BINARY:
        takes_any_classes = KINDS[request.kind or model.kind].target is Target.MULTICLASS
        positive = None if takes_any_classes else model.classes[1]
        fields |= {"positive_class": positive, "link": model.link}
    if request.target not in (None, fields["target"]):
        fields["positive_class"] = None
        new = [request.target] if isinstance(request.target, str) else request.target or []
        fields["features"] = [name for name in fields["features"] if name not in new]
    kept = set(request.features or fields["features"]) - set(request.exclude or ())
    kept |= {model.target} if isinstance(model.target, str) else set()
    return {
        name: _restricted(name, value, kept) for name, value in fields.items() if name not in _NOT_INHERITED
    }


def _restricted(name: str, value: Any, kept: Collection[str]) -> Any:
    """An inherited option loses what it says of columns that are no longer inputs."""
    if value and name == "categorical":
        return [column for column in value if column in kept]
    if value and name == "interactions":
        return [group for group in value if all(column in kept for column in group)]
    if value and name in ("transforms", "reference", "monotone"):
        return {column: option for column, option in value.items() if column in kept}
    return value


def _implied(fields: dict[str, Any]) -> dict[str, Any]:
    """A field that does not apply may still have these values, as they only restate what will be fitted."""
    penalty = KINDS[fields["kind"]].penalty or fields["penalty"]
    unpenalised = {"alpha": 0, "C": _DEFAULTS["C"]} if penalty == "none" else {}
    l1_ratio = {"l2": 0, "l1": 1}.get(penalty)
    return {"test_size": 0, "link": DEFAULT_LINK, "penalty": penalty, "l1_ratio": l1_ratio} | unpenalised


def _inapplicable(fields: dict[str, Any]) -> list[str]:
    traits = KINDS[fields["kind"]]
    penalty = traits.penalty or fields["penalty"]
    applies = {
        "alpha": traits.penalty is not None and penalty != "none",
        "penalty": traits.penalty is None,
        "C": traits.penalty is None and penalty != "none",
        "l1_ratio": penalty == "elasticnet",
        "link": traits.takes_link,
        "positive_class": traits.target.is_class,
        "class_weight": traits.target is not Target.NUMBER,
        "learning_rate": fields["solver"] == "gradient_descent",
        "test_size": fields["test_dataset"] is None,
        "power": traits.takes_power,
        "exposure": traits.has_log_link,
        "max_pairs": fields["terms"] == "auto",
    }
    return [name for name, does in applies.items() if not does]
