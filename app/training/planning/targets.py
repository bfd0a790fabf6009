"""The target columns must suit the kind of model, as far as their profiles can tell."""

from app.core.errors import invalid
from app.datasets.schemas import ColumnProfile
from app.training.planning.columns import Columns, describe, known_labels, magnitude, refuse_stray
from app.training.schemas import TrainingRequest
from models.families.base import Family
from models.families.tweedie import Tweedie
from models.features.base import LARGEST
from models.kinds import Target
from models.labels import Label, affirmative, position
from models.wording import listing

_PLAUSIBLE_CLASSES = 20
"""More classes than this are probably amounts or ids, if they are fractions or average under two rows."""
_COUNTED_EXACTLY = 1000
"""A profile may stop counting a column's distinct values once it is past this many."""


def check_targets(
    request: TrainingRequest, wanted: Target, columns: Columns, max_classes: int
) -> list[ColumnProfile]:
    names = [request.target] if isinstance(request.target, str) else request.target
    targets = list(columns.find_all(names, "target").values())
    if len(targets) > 1 and wanted is not Target.MULTILABEL:
        raise invalid(
            "invalid_target", f"A {request.kind} model has one `target`. Only multilabel takes several."
        )
    if len(targets) > max_classes:
        raise invalid(
            "too_many_classes", f"`target` has {len(targets)} labels, and the limit is {max_classes}."
        )
    for target in targets:
        refuse_stray(target)
        if not target.distinct:
            raise invalid("no_rows", f"The target {target.name!r} holds no values.")
        if target.type == "datetime":
            raise invalid("invalid_target", f"The target {target.name!r} holds dates. Make a number of it.")
        if wanted is Target.NUMBER:
            _check_numbers(target)
        else:
            _check_classes(target, wanted, columns.dataset.rows, max_classes)
    return targets


def check_domain(request: TrainingRequest, family: Family, target: ColumnProfile) -> None:
    """A log link has a positive mean, so it cannot fit every target."""
    if not isinstance(family, Tweedie):
        return
    if request.solver == "gradient_descent":
        detail = (
            f"No learning rate is safe for a {request.kind} model. Leave `solver` and `learning_rate` out."
        )
        raise invalid("inapplicable_field", detail)
    least = target.min if isinstance(target.min, float) else 0.0
    if not family.can_have(least):
        needs = "0 or more" if family.takes_zero else "above 0"
        remedy = "Use ridge" if least < 0 else "Use poisson, or tweedie with a `power` under 2"
        detail = (
            f"A {request.kind} target must be {needs}, and {target.name!r} goes down to {least:g}. {remedy}."
        )
        raise invalid("invalid_target", detail)
    if target.max == 0:
        raise invalid("invalid_target", f"{target.name!r} is 0 in every row, so there is nothing to learn.")


def positive_class(request: TrainingRequest, target: ColumnProfile) -> Label:
    if target.distinct != 2:
        detail = (
            f"`positive_class` is for two classes, and {target.name!r} has {target.distinct:,}. Leave it out."
        )
        raise invalid("inapplicable_field", detail)
    labels = known_labels(target) or []
    if request.positive_class is not None:
        return labels[position(request.positive_class, labels, "positive_class", target.name)]
    if (inferred := affirmative(labels)) is None:
        detail = f"{target.name!r} holds {listing(labels)}. Say which is to be detected, as `positive_class`."
        raise invalid("positive_class_required", detail)
    return inferred


def _check_numbers(target: ColumnProfile) -> None:
    if target.type not in ("number", "boolean"):
        kind = "logistic" if target.distinct == 2 else "softmax"
        raise invalid("invalid_target", f"A regression predicts numbers, and {describe(target)}. Try {kind}.")
    if magnitude(target) >= LARGEST:
        raise invalid(
            "too_large", f"{target.name!r} reaches {magnitude(target):g}, too large to fit. Rescale it."
        )


def _check_classes(target: ColumnProfile, wanted: Target, rows: int, max_classes: int) -> None:
    name = target.name
    count = target.distinct
    labels = known_labels(target)
    holds = f"{name!r} holds " + (
        listing(labels) if labels else f"{count:,}{'+' * (count > _COUNTED_EXACTLY)} different values"
    )
    if count == 1:
        only = repr(labels[0]) if labels else "one value"
        raise invalid("one_class", f"{name!r} holds only {only}, and a classifier needs rows of two classes.")
    if wanted is Target.MULTILABEL and affirmative(labels or []) is None:
        raise invalid("invalid_target", f"{holds}, and a label must be 0/1, true/false or yes/no.")
    measured = target.type == "number" and not target.whole
    if count > max_classes or (
        count > _PLAUSIBLE_CLASSES and (measured or count > (rows - target.missing) / 2)
    ):
        remedy = (
            "For an amount, use linear, ridge or lasso."
            if target.type == "number"
            else "Merge the rare ones."
        )
        limit = f"the limit is {max_classes}" if count > max_classes else "those do not look like classes"
        raise invalid("too_many_classes", f"{holds}, and {limit}. {remedy}")
    if wanted is Target.BINARY and (count > 2 or labels is None):
        gap = " If NA marks a missing value, upload again with `na=NA`." if "NA" in (labels or ()) else ""
        detail = f"{holds}, and logistic takes two classes. Use softmax, or correct them.{gap}"
        raise invalid("invalid_target", detail)
