"""A row gets each label whose probability reaches that label's threshold."""

from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar, Literal, Self

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.decisions.policies.base import Policy, Threshold, Verdicts, reaches
from models.labels import Label, by_label


@dataclass(frozen=True)
class MultilabelPolicy(Policy):
    """Its `threshold` is one number for all the labels, or one for each."""

    per_label: ClassVar[bool] = True

    type: Literal["multilabel"] = "multilabel"

    @property
    def thresholds(self) -> tuple[float, ...]:
        return self.threshold if isinstance(self.threshold, tuple) else (self.threshold,) * len(self.classes)

    def decide(self, probabilities: Floats) -> Verdicts:
        return reaches(probabilities, self._threshold_array)

    def compared(self, probabilities: Floats) -> Floats:
        return probabilities

    @property
    def compared_labels(self) -> tuple[Label | None, ...]:
        return self.classes

    def flags(self, verdicts: Verdicts) -> Flags:
        return np.asarray(verdicts.any(axis=1))

    def count(self, verdicts: Verdicts, weights: Floats | None = None) -> Floats | Integers:
        return verdicts.sum(axis=0) if weights is None else weights @ verdicts

    def name(self, verdicts: Verdicts) -> list[Any]:
        return [list(compress(self.classes, row)) for row in verdicts.tolist()]

    def with_threshold(self, threshold: Threshold) -> Self:
        if isinstance(threshold, dict):
            return self.with_thresholds(by_label(threshold, self.classes, "threshold"))
        return replace(self, threshold=threshold)

    def with_thresholds(self, by_position: dict[int, float]) -> Self:
        """The other labels keep the thresholds that they have."""
        merged = (by_position.get(at, old) for at, old in enumerate(self.thresholds))
        return replace(self, threshold=tuple(merged))
