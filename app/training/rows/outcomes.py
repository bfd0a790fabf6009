"""Each row's outcome and weight, and which rows have none."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from app.training.rows.table import Rows
from models.arrays import Flags, Floats
from models.columns import Coded, Column
from models.errors import Notice, Refusal
from models.inputs import Number
from models.labels import class_indices, coded
from models.model import Kind, Label
from models.reading import Reader
from models.scoring import LARGEST
from models.wording import listing


def read_outcomes(
    columns: Mapping[str, Column],
    kind: Kind,
    targets: Sequence[str],
    classes: Sequence[Label],
    weight: str | None,
    noun: str = "row",
) -> tuple[Rows, list[Notice]]:
    """The rows that count. One that weighs 0 is not there, and needs no mention."""
    if kind in ("logistic", "softmax"):
        actual = class_indices(columns[targets[0]], classes)
    else:
        actual = _amounts(columns, targets, "boolean" if kind == "multilabel" else "number")
    blank = np.isnan(actual if actual.ndim == 1 else actual.sum(axis=1))
    notices = left_out("missing_target", blank, noun, f"no value for {listing(targets)}", targets)
    kept = ~blank
    if kind in ("logistic", "softmax") and (strange := actual == len(classes)).any():
        codes, values = coded(columns[targets[0]])
        found = listing(sorted((values[code] for code in np.unique(codes[strange])), key=str))
        cause = f"{found} for {targets[0]!r}, where the classes are {listing(classes)}"
        notices += left_out("unknown_class", strange, noun, cause, targets)
        kept &= ~strange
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


def _amounts(
    columns: Mapping[str, Column], names: Sequence[str], type: Literal["number", "boolean"]
) -> Floats:
    """[rows] of one column of numbers, or [rows, names] of booleans."""
    flags = {name for name in names if isinstance(column := columns[name], Coded) and True in column.values}
    reading = Reader([Number(name, "boolean" if name in flags else type) for name in names]).columns(columns)
    if (wrong := np.abs(reading.cells) >= LARGEST).any():
        row, at = np.argwhere(wrong)[0].tolist()
        message = (
            f"{names[at]!r} is {reading.sent(row, at)!r} in row {row + 1:,}, which is not a usable {type}."
        )
        raise Refusal("invalid_value", message)
    return reading.cells if type == "boolean" else reading.cells[:, 0]


def _weights(columns: Mapping[str, Column], name: str, kept: Flags) -> Floats:
    weights = _amounts(columns, [name], "number")
    if (wrong := kept & ~(weights >= 0)).any():
        row = int(wrong.argmax())
        found = "missing" if np.isnan(weights[row]) else f"{weights[row]:g}"
        raise Refusal(
            "invalid_weights", f"{name!r} is {found} in row {row + 1:,}. A weight must be 0 or more."
        )
    return weights
