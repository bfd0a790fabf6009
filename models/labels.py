"""Labels: which a column holds, and which class a value names."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, TypeVar

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.features.columns import Coded, Column
from models.features.inputs import Category
from models.features.reading import Reader
from models.features.values import Spelling, read_boolean, read_level
from models.model import Label
from models.wording import listing

Value = TypeVar("Value")


def coded(column: Column) -> Coded:
    """Any column as codes. Whole numbers become integers, so that labels keep their JSON type."""
    if isinstance(column, Coded):
        return column
    values = np.unique(column)
    if values.size and 0 <= values[0] <= values[-1] < len(column) and not (values % 1).any():
        # Small whole numbers are looked up, which is up to ten times quicker than a search.
        codes = np.searchsorted(values, np.arange(values[-1] + 1)).take(column.astype(np.intp))
        return Coded(codes, _values(values))
    return Coded(np.searchsorted(values, column), _values(values))


def concatenated(columns: Sequence[Column]) -> Column:
    """Joins the blocks of one column. A value may then have several codes."""
    arrays = [column for column in columns if not isinstance(column, Coded)]
    if len(arrays) == len(columns):
        return np.concatenate(arrays)
    codes = []
    values: list[object] = []
    for block in map(coded, columns):
        codes.append(block.codes + len(values))
        values += block.values
    return Coded(np.concatenate(codes), values)


def _values(numbers: Floats) -> list[int | float | None]:
    return [as_label(number) for number in numbers.tolist()]


def as_label(number: float) -> int | float | None:
    if math.isnan(number):
        return None
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def distinct(column: Column) -> list[Any]:
    """The values that are not missing, in sort order."""
    values: Sequence[Any] = column.values if isinstance(column, Coded) else _values(np.unique(column))
    return sorted(value for value in values if value is not None)


def class_indices(column: Column, classes: Sequence[Label | None], spelling: Spelling = Spelling()) -> Floats:
    """NaN for a missing value, and `len(classes)` for one that is no class. It is read as a category is."""
    levels = tuple(read_level(label, Spelling()) for label in classes)
    numeric = all(type(label) in (int, float) for label in classes)
    reader = Reader([Category("", levels, (), spelling=spelling, numeric=numeric)])
    codes, values = coded(column)
    if numeric:
        values = [int(value) if isinstance(value, bool) else value for value in values]
    indices = reader.columns({"": Coded(np.arange(len(values)), values)}).cells[:, 0]
    return np.minimum(indices, len(classes)).take(codes)


def position(value: object, classes: Sequence[Label | None], field: str, column: str) -> int:
    """Which class or level a request's `field` means."""
    index = class_indices(Coded(np.zeros(1, int), [value]), classes)[0]
    if not index < len(classes):
        message = f"`{field}` names {value!r}, which {column!r} does not hold. It has {listing(classes)}."
        raise Refusal("unknown_label", message)
    return int(index)


def affirmative(labels: Sequence[Label]) -> Label | None:
    """Of 0 and 1, false and true or no and yes, the second."""
    with suppress(ValueError):
        meanings = {read_boolean(label, Spelling()): label for label in labels}
        if len(labels) == 2 and meanings.keys() == {0.0, 1.0}:
            return meanings[1.0]
    return None


def by_label(given: Value | dict[str, Value], labels: tuple[Label, ...], field: str) -> dict[int, Value]:
    """One value for every label, or one for each label named."""
    if not isinstance(given, dict):
        return dict.fromkeys(range(len(labels)), given)
    if len(given) > len(labels):
        message = f"`{field}` names {len(given):,} labels, and the model has {listing(labels)}."
        raise Refusal("unknown_label", message)
    return {position(name, labels, field, "the model"): value for name, value in given.items()}
