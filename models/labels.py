"""A label is the value by which users know a class. These functions find the class that a value names."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias, TypeVar

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.features.columns import Coded, Column, coded
from models.features.levels import LevelFinder
from models.features.values import Spelling, read_boolean, read_level
from models.wording import listing

Label: TypeAlias = bool | int | float | str
Value = TypeVar("Value")


def class_indices(column: Column, classes: Sequence[Label | None], spelling: Spelling = Spelling()) -> Floats:
    """Values are matched as levels are. A missing one gives NaN, and an unknown one `len(classes)`."""
    levels = tuple(read_level(label, Spelling()) for label in classes)
    numeric = all(type(label) in (int, float) for label in classes)
    codes, values = coded(column)
    if numeric:
        values = [int(value) if isinstance(value, bool) else value for value in values]
    indices: Floats = np.array(list(map(LevelFinder(levels, spelling, numeric).cell, values)), float)
    return np.minimum(indices, len(classes)).take(codes)


def positions(
    values: Sequence[object], classes: Sequence[Label | None], field: str, column: str
) -> list[int]:
    """The result has the index of each class or level that a request's `field` names."""
    indices = class_indices(Coded(np.arange(len(values)), list(values)), classes)
    for value, index in zip(values, indices, strict=True):
        if not index < len(classes):
            message = f"`{field}` names {value!r}, which {column!r} does not hold. It has {listing(classes)}."
            raise Refusal("unknown_label", message)
    return [int(index) for index in indices]


def position(value: object, classes: Sequence[Label | None], field: str, column: str) -> int:
    return positions([value], classes, field, column)[0]


def affirmative(labels: Sequence[Label]) -> Label | None:
    """Of two labels such as 0 and 1 or no and yes, the affirmative one is 1 or yes. Others have none."""
    with suppress(ValueError):
        meanings = {read_boolean(label, Spelling()): label for label in labels}
        if len(labels) == 2 and meanings.keys() == {0.0, 1.0}:
            return meanings[1.0]
    return None


def by_label(given: Value | dict[str, Value], labels: tuple[Label, ...], field: str) -> dict[int, Value]:
    """A request gives one value for all labels, or values by label. The result is keyed by label index."""
    if not isinstance(given, dict):
        return dict.fromkeys(range(len(labels)), given)
    if len(given) > len(labels):
        message = f"`{field}` names {len(given):,} labels, and the model has {listing(labels)}."
        raise Refusal("unknown_label", message)
    return dict(zip(positions(list(given), labels, field, "the model"), given.values(), strict=True))
