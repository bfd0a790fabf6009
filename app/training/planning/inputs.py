"""This module chooses which columns become inputs, and which feature reads each."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from app.core.errors import invalid
from app.datasets.schemas import ColumnProfile
from app.training.planning.columns import MOST_LISTED_COLUMNS, Columns, describe, magnitude, refuse_stray
from app.training.schemas import MOST_PAIRS, Split, TrainingRequest
from models.errors import Notice
from models.features import AnyFeature
from models.features.base import LARGEST
from models.features.category import Category
from models.features.date import Date
from models.features.number import Number, Transform
from models.features.text import Text
from models.wording import listing

_LEFT_OUT = {
    "identifier_left_out": "Left out, as identifiers: {}. `features` can bring a column back.",
    "text_left_out": 'Left out, as free text: {}. `features` or `"terms": "auto"` brings in its words.',
    "date_left_out": 'Left out, as dates: {}. `features` or `"terms": "auto"` brings in their parts.',
    "empty_left_out": "Left out, as they hold no values: {}.",
    "split_left_out": "Left out, as it divides the rows: {}. `features` can bring it back.",
}


def choose_inputs(
    request: TrainingRequest, columns: Columns, targets: Sequence[str]
) -> tuple[tuple[AnyFeature, ...], list[Notice]]:
    """The result is the features, which have learnt nothing yet, and warnings of the columns left out."""
    categorical = columns.find_all(request.categorical, "categorical")
    options = {
        "categorical": list(categorical),
        "transforms": list(request.transforms or ()),
        "interactions": [name for group in request.interactions or () for name in group],
        "monotone": list(request.monotone or ()),
        "reference": [name for name in request.reference or () if name not in targets],
    }
    named = {name: field for field, names in options.items() for name in columns.find_all(names, field)}
    chosen, notices = _choose(request, columns, targets, named)
    chosen.pop(request.exposure or "", None)
    if not chosen:
        reasons = " ".join(notice.message for notice in notices)
        raise invalid("no_features", f"No column is left to predict from. {reasons}".strip())
    for name, field in named.items():
        if name not in chosen and field != "categorical":
            raise invalid("not_a_feature", f"`{field}` names {name!r}, which is not among the features.")
    features = [_feature(column, name in categorical, request) for name, column in chosen.items()]
    _check_interactions(request, {feature.name: feature for feature in features})
    if request.exposure is not None:
        features.append(_exposure(columns.number(request.exposure, "exposure"), targets))
    return tuple(features), notices


def _exposure(column: ColumnProfile, targets: Sequence[str]) -> Number:
    name = column.name
    if name in targets:
        raise invalid("invalid_exposure", f"{name!r} cannot be both the target and the `exposure`.")
    if column.missing or not isinstance(column.min, float) or column.min <= 0:
        found = (
            f"is missing in {column.missing:,} rows"
            if column.missing
            else f"goes down to {column.min or 0:g}"
        )
        detail = f"An `exposure` must be above 0, and {name!r} {found}. Take such rows out of the file."
        raise invalid("invalid_exposure", detail)
    return Number(name, spelling=column.spelling, transform="log")


def _check_interactions(request: TrainingRequest, features: Mapping[str, AnyFeature]) -> None:
    is_auto = request.terms == "auto"
    if is_auto and len(request.interactions or ()) > MOST_PAIRS:
        raise invalid(
            "too_many_terms", f'With `"terms": "auto"`, `interactions` may name {MOST_PAIRS} pairs.'
        )
    for group in request.interactions or ():
        if is_auto and not len(group) == len(set(group)) == 2:
            raise invalid(
                "invalid_request", f'With `"terms": "auto"` an interaction is a pair, and {group} is not.'
            )
        for feature in map(features.__getitem__, group):
            if isinstance(feature, Text) or (isinstance(feature, Date) and not is_auto):
                detail = (
                    f"{feature.name!r} is a {feature.type} input, which cannot be in `interactions` here."
                )
                raise invalid("invalid_request", detail)


def _choose(
    request: TrainingRequest, columns: Columns, targets: Sequence[str], named: Mapping[str, str]
) -> tuple[dict[str, ColumnProfile], list[Notice]]:
    excluded = columns.find_all(request.exclude, "exclude")
    if request.features is not None:
        listed = columns.find_all(request.features, "features")
        if both := [name for name in targets if name in listed]:
            raise invalid("target_as_feature", f"{both[0]!r} is the target. Take it out of `features`.")
        return {name: column for name, column in listed.items() if name not in excluded}, []
    taken = {*targets, *excluded, request.sample_weight, request.exposure}
    chosen = {}
    left_out = defaultdict(list)
    for column in columns.dataset.columns:
        if column.name in taken:
            continue
        if column.name not in named and (reason := _reason_to_leave_out(column, request)):
            left_out[reason].append(column.name)
        else:
            chosen[column.name] = column
    notices = [
        Notice(code, _LEFT_OUT[code].format(listing(names, MOST_LISTED_COLUMNS)), tuple(names))
        for code, names in left_out.items()
    ]
    return chosen, notices


def _reason_to_leave_out(column: ColumnProfile, request: TrainingRequest) -> str | None:
    split = request.split or Split()
    # A later row has an hour and a weekday too.
    has_parts = column.type == "datetime" and request.terms == "auto"
    if column.name == split.group or (column.name == split.time and not has_parts):
        return "split_left_out"
    if column.stray:
        return None
    if column.identifier or column.codes:
        return "identifier_left_out"
    if column.type in ("datetime", "text") and request.terms != "auto":
        return "date_left_out" if column.type == "datetime" else "text_left_out"
    return None if column.distinct else "empty_left_out"


def _feature(column: ColumnProfile, categorical: bool, request: TrainingRequest) -> AnyFeature:
    name = column.name
    transform = (request.transforms or {}).get(column.name)
    if not categorical:
        refuse_stray(column, ", or name the column in `exclude`")
    if transform and (categorical or column.type != "number"):
        what = f"{name!r} is listed as `categorical`" if categorical else describe(column)
        raise invalid("not_a_number", f"`transforms` needs numbers, and {what}.")
    if (
        categorical
        or column.type == "category"
        or (column.type == "text" and (column.codes or column.identifier))
    ):
        return Category(
            name,
            (),
            (),
            spelling=column.spelling,
            numeric=column.type == "number",
            dated=column.type == "datetime",
        )
    if name in (request.reference or ()):
        raise invalid(
            "not_a_category", f"{describe(column)}. For a `reference`, list it in `categorical` too."
        )
    if column.type in ("datetime", "text"):
        return (Date if column.type == "datetime" else Text)(name, spelling=column.spelling)
    _check_range(column, transform, request)
    return Number(
        name,
        "number" if column.type == "number" else "boolean",
        spelling=column.spelling,
        transform=transform,
    )


def _check_range(column: ColumnProfile, transform: Transform | None, request: TrainingRequest) -> None:
    name = column.name
    least = column.min if isinstance(column.min, float) else math.inf
    if transform and not {"log": least > 0, "log1p": least > -1, "sqrt": least >= 0}[transform]:
        remedy = "Use log1p, which takes 0." if least == 0 else "Shift the column, or drop the transform."
        raise invalid(
            "outside_domain", f"{name!r} goes down to {least:g}, where {transform} is undefined. {remedy}"
        )
    power = max([request.degree, *(len(group) for group in request.interactions or () if name in group)])
    if transform not in ("log", "log1p") and magnitude(column) >= LARGEST ** (1 / power):
        at = f" at degree {power}" if power > 1 else ""
        raise invalid(
            "too_large", f"{name!r} reaches {magnitude(column):g}, too large to fit{at}. Rescale it."
        )
