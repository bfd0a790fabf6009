"""Of two classes, a row is positive when its probability reaches the threshold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.decisions.policies.base import Policy, Verdicts, reaches
from models.labels import Label


@dataclass(frozen=True)
class BinaryPolicy(Policy):
    threshold: float = 0.5
    type: Literal["binary"] = "binary"

    def decide(self, probabilities: Floats) -> Verdicts:
        return reaches(probabilities[:, 1], self._threshold_array)

    def compared(self, probabilities: Floats) -> Floats:
        return probabilities[:, 1:]

    @property
    def compared_labels(self) -> tuple[Label | None, ...]:
        return self.classes[1:]

    def flags(self, verdicts: Verdicts) -> Flags:
        return np.asarray(verdicts, bool)

    def count(self, verdicts: Verdicts, weights: Floats | None = None) -> Floats | Integers:
        if weights is not None:
            return super().count(verdicts, weights)
        positives = np.count_nonzero(verdicts)
        return np.array([len(verdicts) - positives, positives])
