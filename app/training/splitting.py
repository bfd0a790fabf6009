"""Dividing a table's rows into folds and a test, and finding the classes among the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from app.training.columns import Columns
from app.training.outcomes import left_out, read_outcomes
from app.training.plan import Plan
from app.training.table import Rows, take
from models import splits
from models.arrays import Integers
from models.columns import Column
from models.errors import Notice, Refusal
from models.labels import affirmative, distinct, position, ranked
from models.model import Label
from models.wording import listing


@dataclass(frozen=True)
class Division:
    training: Rows
    test: Rows
    classes: tuple[Label, ...]
    folds: int
    notices: list[Notice]


def deciding_columns(plan: Plan) -> list[str]:
    split = plan.request.split
    others = [plan.request.sample_weight, *((split.group, split.time) if split else ())]
    return [*plan.targets, *(name for name in others if name is not None)]


def divide(plan: Plan, columns: Mapping[str, Column]) -> Division:
    request, classes = plan.request, _classes(plan, columns)
    rows, notices = read_outcomes(columns, plan.kind, plan.targets, classes, request.sample_weight)
    test_size, split = request.test_size or 0.0, request.split
    if split and split.time is not None:
        times = np.asarray(take(columns[split.time], rows.at))
        undated = np.isnan(times)
        notices += left_out("missing_time", undated, "row", f"no value for {split.time!r}", [split.time])
        if undated.all():
            raise Refusal("no_rows", f"No row has both a target and a value for {split.time!r}.")
        rows, parts = rows[~undated], splits.by_time(times[~undated], test_size, request.folds)
    elif split and split.group is not None:
        groups = _groups(take(columns[split.group], rows.at))
        parts = splits.by_group(groups, _strata(rows, classes), test_size, request.folds, request.seed)
    else:
        parts = splits.at_random(_strata(rows, classes), test_size, request.folds, request.seed)

    folds = int(parts.max()) + 1 if parts.max() > 0 else 0
    tested = parts == splits.TEST
    training, test = replace(rows, folds=parts if folds else None)[~tested], rows[tested]
    division = Division(training, test, classes, folds, notices + _shortfalls(plan, folds, len(test)))
    if plan.kind == "multilabel":
        _refuse_constant_labels(classes, training)
    return _without_absent_classes(plan, division) if plan.kind in ("logistic", "softmax") else division


def _classes(plan: Plan, columns: Mapping[str, Column]) -> tuple[Label, ...]:
    """In sort order; of two, the positive one is last."""
    if plan.kind not in ("logistic", "softmax"):
        return plan.targets if plan.kind == "multilabel" else ()
    name = plan.targets[0]
    labels: list[Label] = [*Columns(plan.dataset).find(name, "target").strings] or distinct(columns[name])
    request = plan.request
    if len(labels) == 2 and name in (request.reference or ()) and plan.spec.penalty == "none":
        base = position((request.reference or {})[name], labels, "reference", name)
        return labels[base], labels[1 - base]
    positive = affirmative(labels) if request.positive_class is None else request.positive_class
    return tuple(sorted(labels, key=lambda label: label == positive))


def _strata(rows: Rows, classes: tuple[Label, ...]) -> Integers:
    """A row's class, or its rarest label."""
    if not classes:
        return np.zeros(len(rows), np.int8)
    if rows.actual.ndim == 1:
        return np.asarray(rows.actual, np.int16)
    strata = np.zeros(len(rows), np.int16)
    for rank, label in enumerate(np.argsort(-rows.actual.sum(axis=0), kind="stable"), 1):
        strata[rows.actual[:, label] == 1] = rank
    return strata


def _groups(column: Column) -> Integers:
    """A row without a group is one by itself."""
    places = ranked(column)
    groups = np.unique(places, return_inverse=True)[1]
    return np.where(np.isnan(places), -1 - np.arange(len(places)), groups)


def _shortfalls(plan: Plan, folds: int, tested: int) -> list[Notice]:
    request = plan.request
    by = tuple(name for name in (request.split.group, request.split.time) if name) if request.split else ()
    few = f"There are too few values of {by[0]!r}" if by else "There are too few rows"
    if not folds and not isinstance(plan.spec.strength, float):
        raise Refusal("needs_folds", f"{few} to choose a penalty by cross-validation. Give it as a number.")
    notices = []
    if folds < request.folds:
        message = f"{few} for {request.folds} folds, so {folds or 'none'} were used."
        notices.append(Notice("few_folds", message, by))
    if request.test_size and not tested:
        notices.append(Notice("no_test_rows", f"{few} to spare any for a test.", by))
    return notices


def _refuse_constant_labels(labels: tuple[Label, ...], training: Rows) -> None:
    if constant := [labels[at] for at in np.flatnonzero(np.ptp(training.actual, axis=0) == 0)]:
        raise Refusal("one_class", f"Every training row has the same value for {listing(constant)}.")


def _without_absent_classes(plan: Plan, division: Division) -> Division:
    """A class that only test rows have is none of the model's."""
    training, test, classes, name = division.training, division.test, division.classes, plan.targets[0]
    present = np.bincount(np.asarray(training.actual, np.int16), minlength=len(classes)) > 0
    if present.all():
        return division
    kept = tuple(label for label, there in zip(classes, present, strict=True) if there)
    if len(kept) == 1:
        message = f"Every training row has {kept[0]!r} for {name!r}, and a classifier needs two classes."
        raise Refusal("one_class", message)
    cause = f"a class that no training row has: {listing([label for label in classes if label not in kept])}"
    known, renumbered = present[np.asarray(test.actual, np.int16)], (present.cumsum() - 1).astype(np.int16)
    notices = left_out("unknown_class", ~known, "test row", cause, [name])
    training, test = (replace(rows, actual=renumbered[rows.actual]) for rows in (training, test[known]))
    return Division(training, test, kept, division.folds, division.notices + notices)
