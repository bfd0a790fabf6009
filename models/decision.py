"""From probabilities to a verdict. Predictions, metrics and rules all decide here."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.arrays import Flags, Floats, Integers
from models.errors import Refusal
from models.labels import by_label
from models.model import Kind, Label

UNDECIDED = -1
"""A softmax's verdict when it is less sure than its threshold."""


def flagged(probability: Floats, threshold: float | Floats) -> Flags:
    return probability >= threshold


@dataclass(frozen=True)
class Decision:
    """How a classifier decides. A regression has no decision."""

    kind: Kind
    classes: tuple[Label, ...]
    threshold: float | tuple[float, ...]
    """One for each label of a multi-label model; a softmax's least confidence."""
    costs: tuple[tuple[float, ...], ...] | None = None
    """[true][predicted], for a softmax that picks the class of least expected cost."""

    def decide(self, probabilities: Floats) -> Flags | Integers:
        """For each row, a flag (logistic), a flag for each label (multi-label) or a class's index."""
        if self.kind == "logistic":
            return flagged(probabilities[:, 1], self._threshold)
        if self.kind == "multilabel":
            return flagged(probabilities, self._threshold)
        merit = probabilities if self.costs is None else -np.vecmat(probabilities, self._costs)
        return np.where(flagged(probabilities.max(axis=1), self._threshold), merit.argmax(axis=1), UNDECIDED)

    def name(self, verdicts: Flags | Integers) -> list[Label | None] | list[list[Label]]:
        """Verdicts as callers know them."""
        if self.kind == "multilabel":
            return [list(compress(self.classes, row)) for row in verdicts.tolist()]
        return list(map(self._names.__getitem__, verdicts.tolist()))

    @cached_property
    def class_array(self) -> NDArray[Any]:
        return np.array(self.classes)

    @cached_property
    def _threshold(self) -> Floats:
        return np.array(self.threshold)

    @cached_property
    def _costs(self) -> Floats:
        return np.array(self.costs)

    @cached_property
    def _names(self) -> tuple[Label | None, ...]:
        return (*self.classes, None)


def default_threshold(kind: Kind) -> float:
    """A softmax always answers."""
    return 0.0 if kind == "softmax" else 0.5


def default_decision(kind: Kind, classes: tuple[Label, ...]) -> Decision:
    threshold = default_threshold(kind)
    return Decision(kind, classes, (threshold,) * len(classes) if kind == "multilabel" else threshold)


def with_threshold(decision: Decision, threshold: float | dict[str, float]) -> Decision:
    """Labels that are not named keep the threshold they have."""
    kind, classes = decision.kind, decision.classes
    if isinstance(decision.threshold, tuple):
        named = by_label(threshold, classes, "threshold")
        return Decision(kind, classes, tuple(named.get(at, old) for at, old in enumerate(decision.threshold)))
    if isinstance(threshold, dict):
        raise Refusal("invalid_threshold", f"A {kind} model takes one number from 0 to 1 as its threshold.")
    return Decision(kind, classes, threshold)
