"""A table's rows are split into folds and a test set, and the classes are found among the training rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from app.core.settings import Settings
from app.datasets import parquet
from app.training.planning.columns import Columns
from app.training.planning.training import Plan
from app.training.rows.blocks import fits_in_memory, rows_per_block
from app.training.rows.outcomes import left_out, read_outcomes
from app.training.rows.table import Rows, StoredTable
from app.training.schemas import Split, TrainingRequest
from models.arrays import Floats, Integers
from models.errors import Notice, Refusal
from models.evaluation import splits
from models.features.columns import Coded, Column, coded, distinct, take
from models.kinds import Target
from models.labels import Label, affirmative, position
from models.wording import listing


@dataclass(frozen=True)
class TrainTestSplit:
    table: StoredTable
    training: Rows
    test: Rows
    classes: tuple[Label, ...]
    folds: int
    notices: list[Notice]


def split_rows(
    plan: Plan, path: Path, settings: Settings, classes: tuple[Label, ...] | None
) -> TrainTestSplit:
    table, columns = _open(plan, path, settings)
    classes = classes or _classes(plan, columns)
    rows, notices = read_outcomes(
        columns, plan.traits.target, plan.targets, classes, plan.request.sample_weight
    )
    rows, parts, undated = _assign_parts(plan.request, columns, rows, classes)
    folds = int(parts.max()) + (not plan.spec.chained) if parts.max() > 0 else 0
    tested = parts == splits.TEST
    training = replace(rows, folds=parts if folds else None)[~tested]
    test = rows[tested]
    notices += undated + _too_few_rows(plan, folds, len(test))
    split = TrainTestSplit(table, training, test, classes, folds, notices)
    if plan.traits.target is Target.MULTILABEL:
        _refuse_constant_labels(classes, training)
    return _without_absent_classes(plan, split) if plan.traits.target.is_class else split


def _open(plan: Plan, path: Path, settings: Settings) -> tuple[StoredTable, dict[str, Column]]:
    """The result is the table, and the columns that decide where a row goes."""
    rows = plan.dataset.rows
    width = len(plan.inputs)
    by = plan.request.split or Split()
    # Categories are slow to read and small as codes, so they stay loaded. Numbers do only in a small table.
    few = rows <= rows_per_block(settings, width)
    worth_keeping = [input for input in plan.inputs if few or input.has_levels]
    kept = worth_keeping if fits_in_memory(settings, rows * width) else []
    deciding = (*plan.targets, plan.request.sample_weight, by.group, by.time)
    columns = parquet.read(
        path, [*(input.name for input in kept), *(name for name in deciding if name is not None)]
    )
    loaded = {input.name: columns[input.name] for input in kept}
    loaded |= {input.name: coded(columns[input.name]) for input in kept if input.has_levels}
    return StoredTable(path, loaded), columns


def _assign_parts(
    request: TrainingRequest, columns: Mapping[str, Column], rows: Rows, classes: tuple[Label, ...]
) -> tuple[Rows, Integers, list[Notice]]:
    """The result is the rows that can be placed, and the part of each: its fold, or `splits.TEST`."""
    by = request.split or Split()
    test_size = request.test_size or 0.0
    folds = request.folds
    if by.time is not None:
        times = np.asarray(take(columns[by.time], rows.at))
        undated = np.isnan(times)
        if undated.all():
            raise Refusal("no_rows", f"No row has both a target and a value for {by.time!r}.")
        notices = left_out("missing_time", undated, "row", f"no value for {by.time!r}", [by.time])
        rows = rows[~undated]
        parts = splits.by_time(times[~undated], test_size, folds)
        return rows, splits.once_classes_differ(parts, rows.actual) if classes else parts, notices
    if by.group is not None:
        groups = _groups(take(columns[by.group], rows.at))
        return rows, splits.by_group(groups, _strata(rows, classes), test_size, folds, request.seed), []
    return rows, splits.at_random(_strata(rows, classes), test_size, folds, request.seed), []


def _classes(plan: Plan, columns: Mapping[str, Column]) -> tuple[Label, ...]:
    """The classes are in sort order, except that the positive one of two is last."""
    if not plan.traits.target.is_class:
        return plan.targets if plan.traits.target is Target.MULTILABEL else ()
    name = plan.targets[0]
    labels: list[Label] = [*Columns(plan.dataset).find(name, "target").strings] or distinct(columns[name])
    request = plan.request
    if len(labels) == 2 and name in (request.reference or ()) and not plan.spec.penalised:
        base = position((request.reference or {})[name], labels, "reference", name)
        return labels[base], labels[1 - base]
    positive = affirmative(labels) if request.positive_class is None else request.positive_class
    return tuple(sorted(labels, key=lambda label: label == positive))


def _strata(rows: Rows, classes: tuple[Label, ...]) -> Integers:
    """A row's stratum is its class, or its rarest label."""
    if not classes:
        return np.zeros(len(rows), np.int8)
    if rows.actual.ndim == 1:
        return np.asarray(rows.actual, np.int16)
    strata = np.zeros(len(rows), np.int16)
    for rank, label in enumerate(np.argsort(-rows.actual.sum(axis=0), kind="stable"), 1):
        strata[rows.actual[:, label] == 1] = rank
    return strata


def _groups(column: Column) -> Floats:
    """A group of text is numbered by its first row, as codes have no fixed order. A missing one is NaN."""
    if not isinstance(column, Coded):
        return column
    first = np.full(len(column.values), np.inf)
    np.minimum.at(first, column.codes, np.arange(len(column.codes), dtype=float))
    first[[value is None for value in column.values]] = np.nan
    return first[column.codes]


def _too_few_rows(plan: Plan, folds: int, tested: int) -> list[Notice]:
    request = plan.request
    by = tuple(name for name in (request.split.group, request.split.time) if name) if request.split else ()
    few = f"There are too few values of {by[0]!r}" if by else "There are too few rows"
    if plan.spec.chained and plan.spec.family.classes:
        few += " after the first rows of two classes"
    if not folds and plan.spec.chooses_strength:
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


def _without_absent_classes(plan: Plan, split: TrainTestSplit) -> TrainTestSplit:
    """A class that no training row has is dropped from the model, and its test rows are left out."""
    classes = split.classes
    name = plan.targets[0]
    present = np.bincount(np.asarray(split.training.actual, np.int16), minlength=len(classes)) > 0
    if present.all():
        return split
    kept = tuple(label for label, there in zip(classes, present, strict=True) if there)
    if len(kept) == 1:
        message = f"Every training row has {kept[0]!r} for {name!r}, and a classifier needs two classes."
        raise Refusal("one_class", message)
    cause = f"a class that no training row has: {listing([label for label in classes if label not in kept])}"
    known = present[np.asarray(split.test.actual, np.int16)]
    notices = left_out("unknown_class", ~known, "test row", cause, [name])
    renumbered = (present.cumsum() - 1).astype(np.int16)
    training, test = (
        replace(rows, actual=renumbered[rows.actual]) for rows in (split.training, split.test[known])
    )
    return replace(split, training=training, test=test, classes=kept, notices=split.notices + notices)
