"""A softmax answers with its best class, and declines when it is less sure than the threshold."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np

from models.arrays import Flags, Floats
from models.decisions.policies.base import UNDECIDED, Policy, Verdicts, reaches
from models.labels import Label


@dataclass(frozen=True)
class MulticlassPolicy(Policy):
    may_decline: ClassVar[bool] = True
    verdict_type: ClassVar[Any] = np.intp

    threshold: float = 0.0
    """The likeliest class must be at least this probable. At 0 every row is answered."""
    costs: tuple[tuple[float, ...], ...] | None = None
    """With [true][predicted] costs, the best class is that of least expected cost, not the likeliest."""
    type: Literal["multiclass"] = "multiclass"

    def decide(self, probabilities: Floats) -> Verdicts:
        merit = probabilities if self.costs is None else -np.vecmat(probabilities, self._cost_array)
        is_sure = reaches(probabilities.max(axis=1), self._threshold_array)
        return np.where(is_sure, merit.argmax(axis=1), UNDECIDED)

    def compared(self, probabilities: Floats) -> Floats:
        return np.asarray(probabilities.max(axis=1, keepdims=True))

    @property
    def compared_labels(self) -> tuple[Label | None, ...]:
        return (None,)

    def flags(self, verdicts: Verdicts) -> Flags:
        return np.equal(verdicts, UNDECIDED)

    @cached_property
    def _cost_array(self) -> Floats:
        return np.array(self.costs)
