"""The outcomes that callers send are read as the model's own labels, and those are read as numbers."""

import math
import reprlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from app.monitoring import prediction_log
from models.arrays import Flags, Floats, Integers
from models.decisions.policies.base import Policy, Verdicts
from models.errors import Refusal
from models.evaluation.labelled import Labelled
from models.features.columns import Coded
from models.features.values import Spelling, read_number
from models.labels import Label, class_indices
from models.wording import listing


@dataclass(frozen=True)
class LabelledRows:
    """These logged predictions have a label."""

    scores: Labelled
    """These cover only the rows whose label the model knows, as some may be for a model of other classes."""
    verdicts: Verdicts | None
    """What was answered for those rows at the time. A regression has none."""
    by_side: Integers
    """So many of all the rows were unflagged, and so many flagged."""


def read_rows(policy: Policy | None, predicted: str, decided: str, labels: list[Any]) -> LabelledRows:
    """The texts are the log's columns, joined by commas. A row whose label is None is left out."""
    actual, known = _as_actual(policy, labels)
    table = prediction_log.as_table(predicted, len(labels))[known]
    labelled = np.array([label is not None for label in labels])
    if policy is None:
        return LabelledRows(Labelled(table[:, 0], actual[known]), None, np.array([labelled.sum(), 0]))
    verdicts = prediction_log.as_verdicts(policy, decided, len(labels))
    by_side = np.bincount(policy.flags(verdicts)[labelled], minlength=2)
    return LabelledRows(Labelled(table, actual[known]), verdicts[known], by_side)


def read_labels(policy: Policy | None, sent: Sequence[Any]) -> list[Any]:
    """Any spelling that training would take for a class names that class. One bad label refuses them all."""
    if policy is None:
        return [_number(row, value) for row, value in enumerate(sent)]
    classes = policy.classes
    many = policy.per_label
    for row, value in enumerate(sent):
        if isinstance(value, list) != many:
            raise _refusal(row, value, "a list of labels" if many else "one class")
    given = list(chain.from_iterable(sent)) if many else sent
    typed = list(zip(map(type, given), given, strict=True))  # Keeps true apart from 1.
    codes = {key: code for code, key in enumerate(dict.fromkeys(typed))}
    column = Coded(np.fromiter(map(codes.__getitem__, typed), int), [value for _, value in codes])
    indices = class_indices(column, classes)
    if not (known := indices < len(classes)).all():
        at = int(known.argmin())
        raise _refusal(int(_rows_of(sent)[at]) if many else at, given[at], f"one of {listing(classes)}")
    read = map(classes.__getitem__, indices.astype(int).tolist())
    return [list(islice(read, len(labels))) for labels in sent] if many else list(read)


def _as_actual(policy: Policy | None, labels: Sequence[Any]) -> tuple[Floats | Integers, Flags]:
    """The outcomes take the form of `Labelled.actual`. The flags say which of them the model knows."""
    if policy is None:
        numbers = np.array([label if type(label) is float else math.nan for label in labels])
        return numbers, ~np.isnan(numbers)
    places = {label: at for at, label in enumerate(policy.classes)}
    if not policy.per_label:
        indices = np.array(
            [-1 if isinstance(label, list) else places.get(label, -1) for label in labels], int
        )
        return indices, indices >= 0
    given = [each if isinstance(each, list) else [] for each in labels]
    table = np.zeros((len(labels), len(places) + 1), np.int8)  # The last column takes other models' labels.
    table[_rows_of(given), [places.get(label, -1) for label in chain.from_iterable(given)]] = 1
    return table[:, :-1], np.array([isinstance(each, list) for each in labels], bool)


def _rows_of(lists: Sequence[Sequence[Label]]) -> Integers:
    """The result has, for each label of each list, the position of its list."""
    return np.repeat(np.arange(len(lists)), list(map(len, lists)))


def _number(row: int, value: object) -> float:
    with suppress(ValueError, OverflowError):
        if math.isfinite(number := read_number(value, Spelling())):
            return number
    raise _refusal(row, value, "a number")


def _refusal(row: int, value: object, wanted: str) -> Refusal:
    message = f"Label {row} is {reprlib.repr(value)}, and must be {wanted}. None of this feedback was stored."
    return Refusal("unknown_label", message)
