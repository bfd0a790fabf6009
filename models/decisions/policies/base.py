"""This module defines all that predictions, batches, metrics and monitoring may ask of a policy."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.arrays import Flags, Floats, Integers
from models.errors import Refusal
from models.labels import Label

Verdicts: TypeAlias = Flags | Integers
"""A verdict is what a policy decides for one row: a flag, a class's index, or a flag for each label."""

Threshold: TypeAlias = float | dict[str, float]
"""Clients write a threshold as one number, or as a number for each label."""

UNDECIDED = -1
"""This is the verdict for a row that the policy declines to answer."""


def reaches(probability: Floats, threshold: float | Floats) -> Flags:
    """Every comparison with a threshold is made here, so that a tie falls the same way everywhere."""
    return probability >= threshold


def differ(one: Verdicts, other: Verdicts) -> Flags:
    """A row differs if any part of its verdict does."""
    return np.asarray((one != other).reshape(len(one), -1).any(axis=1))


@dataclass(frozen=True)
class Policy(ABC):
    """A policy is immutable. A regression has none."""

    per_label: ClassVar[bool] = False
    """A verdict has a flag for each label, so a prediction is a list."""
    may_decline: ClassVar[bool] = False
    """A verdict may be `UNDECIDED`."""
    verdict_type: ClassVar[Any] = bool

    classes: tuple[Label, ...]
    threshold: float | tuple[float, ...] = 0.5

    @abstractmethod
    def decide(self, probabilities: Floats) -> Verdicts:
        """The probabilities are [rows, classes], as `Model.predict` gives them."""

    @abstractmethod
    def compared(self, probabilities: Floats) -> Floats:
        """The result is [rows, thresholds]: the probability that each threshold is compared with."""

    @property
    @abstractmethod
    def compared_labels(self) -> tuple[Label | None, ...]:
        """Each column of `compared` is of one of these classes, where None stands for the likeliest."""

    @abstractmethod
    def flags(self, verdicts: Verdicts) -> Flags:
        """The flagged rows are those that the threshold picks out, and that a flag rate counts."""

    def count(self, verdicts: Verdicts, weights: Floats | None = None) -> Floats | Integers:
        """The result has, for each class or label, the number or weight of the rows that were given it."""
        return np.bincount(verdicts - UNDECIDED, weights, len(self.classes) + 1)[1:]

    def name(self, verdicts: Verdicts) -> list[Any]:
        """Callers know a verdict by its class, and an undecided one as None."""
        return list(map(self._names.__getitem__, verdicts.tolist()))

    def with_threshold(self, threshold: Threshold) -> Self:
        """The new policy has this threshold, and nothing that a rule had set."""
        if isinstance(threshold, dict):
            raise Refusal("invalid_threshold", "This model takes one number from 0 to 1 as its threshold.")
        return type(self)(self.classes, threshold)

    def without_rule(self) -> Self:
        """The new policy keeps the threshold, and drops anything else that a rule had set."""
        return type(self)(self.classes, self.threshold)

    @cached_property
    def shown_threshold(self) -> Threshold:
        if isinstance(self.threshold, tuple):
            return dict(zip(map(str, self.classes), self.threshold, strict=True))
        return self.threshold

    @cached_property
    def class_array(self) -> NDArray[Any]:
        return np.array(self.classes)

    @cached_property
    def _threshold_array(self) -> Floats:
        """NumPy compares with an array sooner than with a Python number."""
        return np.array(self.threshold)

    @cached_property
    def _names(self) -> tuple[Label | None, ...]:
        return (*self.classes, None)
