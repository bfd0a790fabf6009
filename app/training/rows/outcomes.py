"""This module reads each row's outcome and weight, and leaves out the rows that have none."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from app.training.rows.table import Rows
from models.arrays import Flags, Floats
from models.errors import Notice, Refusal
from models.features.base import LARGEST
from models.features.columns import Coded, Column, coded
from models.features.number import Number
from models.features.reading import Reader
from models.features.values import Spelling, read_boolean
from models.kinds import Target
from models.labels import Label, affirmative, class_indices
from models.wording import listing


def read_outcomes(
    columns: Mapping[str, Column],
    target: Target,
    targets: Sequence[str],
    classes: Sequence[Label],
    weight: str | None,
    noun: str = "row",
    spelling: Spelling = Spelling(),
) -> tuple[Rows, list[Notice]]:
    """The result is the rows that count. A row of weight 0 is left out without a warning.

    `spelling` is for targets that are still text, as the file had them.
    """
    if target.is_class:
        actual = _classes(columns[targets[0]], classes, spelling)
    else:
        actual = _numbers(columns, targets, "boolean" if target is Target.MULTILABEL else "number", spelling)
    blank = np.isnan(actual if actual.ndim == 1 else actual.sum(axis=1))
    notices = left_out("missing_target", blank, noun, f"no value for {listing(targets)}", targets)
    kept = ~blank
    if target.is_class and (unknown := actual == len(classes)).any():
        codes, values = coded(columns[targets[0]])
        found = listing(sorted({values[code] for code in np.unique(codes[unknown])}, key=str))
        cause = f"{found} for {targets[0]!r}, where the classes are {listing(classes)}"
        notices += left_out("unknown_class", unknown, noun, cause, targets)
        kept &= ~unknown
    weights = None if weight is None else _weights(columns, weight, kept)
    at = np.flatnonzero(kept if weights is None else kept & (weights > 0))
    if not len(at):
        causes = " ".join(notice.message for notice in notices) or f"Every weight in {weight!r} is 0."
        raise Refusal("no_rows", f"No {noun} is left. {causes}")
    outcomes = actual[at].astype(np.int16) if classes else actual[at]
    return Rows(at, outcomes, None if weights is None else weights[at]), notices


def left_out(code: str, which: Flags, noun: str, cause: str, columns: Sequence[str]) -> list[Notice]:
    count = int(np.count_nonzero(which))
    rows = (
        f"1 {noun} was left out, as it has"
        if count == 1
        else f"{count:,} {noun}s were left out, as they have"
    )
    return [Notice(code, f"{rows} {cause}.", tuple(columns))] if count else []


def _classes(column: Column, classes: Sequence[Label], spelling: Spelling) -> Floats:
    """If the two classes mean yes and no, any spelling of yes or no is taken for them."""
    if isinstance(column, Coded) and affirmative(classes) is not None:
        column = Coded(column.codes, [_as_truth(value, spelling) for value in column.values])
    return class_indices(column, classes, spelling)


def _as_truth(value: object, spelling: Spelling) -> object:
    """The result is True or False, or None for a missing value. Any other value is left as it is."""
    try:
        truth = read_boolean(value, spelling)
    except ValueError:
        return value
    return None if math.isnan(truth) else bool(truth)


def _holds_truths(column: Column, spelling: Spelling) -> bool:
    return isinstance(column, Coded) and all(
        isinstance(_as_truth(value, spelling), bool | None) for value in column.values
    )


def _numbers(
    columns: Mapping[str, Column],
    names: Sequence[str],
    type: Literal["number", "boolean"],
    spelling: Spelling,
) -> Floats:
    """One column of numbers gives [rows], and columns of booleans give [rows, names]. True counts as 1."""
    inputs = [
        Number(name, "boolean" if _holds_truths(columns[name], spelling) else type, spelling=spelling)
        for name in names
    ]
    reading = Reader(inputs).columns(columns)
    if (wrong := np.abs(reading.cells) >= LARGEST).any():
        row, at = np.argwhere(wrong)[0].tolist()
        message = (
            f"{names[at]!r} is {reading.sent(row, at)!r} in row {row + 1:,}, which is not a usable {type}."
        )
        raise Refusal("invalid_value", message)
    return reading.cells if type == "boolean" else reading.cells[:, 0]


def _weights(columns: Mapping[str, Column], name: str, kept: Flags) -> Floats:
    weights = _numbers(columns, [name], "number", Spelling())
    if (wrong := kept & ~(weights >= 0)).any():
        row = int(wrong.argmax())
        found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise Refusal(
            "invalid_weights", f"{name!r} is {found} in row {row + 1:,}. A weight must be 0 or more."
        )
    return weights
