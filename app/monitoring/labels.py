"""True outcomes, from what callers send to the model's own labels, and from those to numbers."""

import math
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.columns import Coded
from models.errors import Refusal
from models.labels import class_indices
from models.model import Label, Model
from models.values import Spelling, read_number
from models.wording import listing


def read_labels(model: Model, sent: Sequence[Any]) -> list[Any]:
    """Any spelling that training would take for a class names that class. One bad label refuses them all."""
    if not model.classes:
        return [_number(row, value) for row, value in enumerate(sent)]
    many = model.kind == "multilabel"
    for row, value in enumerate(sent):
        if isinstance(value, list) != many:
            raise _refusal(row, value, "a list of labels" if many else "one class")
    rows = sent if many else [[value] for value in sent]
    values = list(dict.fromkeys(map(_key, chain.from_iterable(rows))))
    indices = class_indices(Coded(np.arange(len(values)), [value for _, value in values]), model.classes)
    meanings = {
        value: model.classes[int(at)]
        for value, at in zip(values, indices, strict=True)
        if at < len(model.classes)
    }

    def meaning(row: int, value: Label) -> Label:
        if _key(value) not in meanings:
            raise _refusal(row, value, f"one of {listing(model.classes)}")
        return meanings[_key(value)]

    read = [[meaning(row, value) for value in labels] for row, labels in enumerate(rows)]
    return read if many else [labels[0] for labels in read]


def as_actual(model: Model, labels: Sequence[Any]) -> tuple[Floats | Integers, Flags]:
    """As `Labelled` holds them, and which are usable: some may be for a model with other classes."""
    if not model.classes:
        numbers = np.array([label if type(label) is float else math.nan for label in labels])
        return numbers, ~np.isnan(numbers)
    if model.kind == "multilabel":
        lists = np.array([isinstance(given, list) for given in labels], bool)
        rows = [[isinstance(given, list) and label in given for label in model.classes] for given in labels]
        return np.array(rows, np.int8), lists
    places = {label: at for at, label in enumerate(model.classes)}
    indices = np.array([-1 if isinstance(label, list) else places.get(label, -1) for label in labels], int)
    return indices, indices >= 0


def _key(value: Label) -> tuple[type, Label]:
    """Keeps true apart from 1."""
    return type(value), value


def _number(row: int, value: object) -> float:
    with suppress(ValueError, OverflowError):
        if math.isfinite(number := read_number(value, Spelling())):
            return number
    raise _refusal(row, value, "a number")


def _refusal(row: int, value: object, wanted: str) -> Refusal:
    message = f"Label {row} is {reprlib.repr(value)}, and must be {wanted}. None of this feedback was stored."
    return Refusal("unknown_label", message)
