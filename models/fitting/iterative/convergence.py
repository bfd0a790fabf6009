"""Reads from the run of Newton's steps how a fit is going."""

import math
from enum import Enum, auto

import numpy as np

from models.arrays import Floats
from models.fitting.objective.problem import Problem, Split

_FAR = 3e-2  # A step that promises this share of the objective changes the Hessian too.
_HOPELESS_STEPS = 100  # For a fit that is known to have no optimum.


class Verdict(Enum):
    FAR = auto()
    CLOSING = auto()
    SLOW = auto()
    ARRIVED = auto()
    STALLED = auto()
    """At the optimum, with steps that only follow rounding along collinear columns."""
    ESCAPING = auto()
    """The classes are separated, and weights grow without end."""


class Watch:
    def __init__(self, problem: Problem, split: Split, tolerance: float) -> None:
        self.may_escape = problem.spec.family != "squared" and not problem.spec.penalised
        self.hopeless = len(split.pinned) > 0
        self.unit, self.tolerance, self.first = problem.unit, tolerance, split.null_loss
        self.direction: Floats | None = None
        """The last step that was taken."""
        self.gain = self.size = self.lost_rank = np.inf
        self.slow, self.idle_strides = False, 0
        self.gains: list[float] = []
        """Each step's, as a share of the objective."""

    def judge(
        self, theta: Floats, step: Floats, size: float, objective: float, gain: float, lost_rank: int
    ) -> Verdict:
        """`size` is the distance that seems to be left, and `gain` is what the step promises."""
        if self.may_escape and self._is_escaping(objective, gain, size, lost_rank):
            return Verdict.ESCAPING
        if self.hopeless and (gain < 1e-9 * objective or len(self.gains) == _HOPELESS_STEPS):
            self.direction = step if size > 0.1 else None
            return Verdict.ESCAPING
        self.slow = not 0 < gain < 0.2 * self.gain
        self.gain, self.size, self.lost_rank, self.direction = gain, size, lost_rank, step
        self.gains.append(gain / max(objective, 1e-10 * self.unit**2))
        # The slower the steps shrink, the more of the way still lies beyond this one.
        short = size * (10 if self.slow else 1) <= self.tolerance * max(self.unit, np.abs(theta).max())
        # Thousands of weights that each move little may still add up to something.
        if short and self.gains[-1] <= 1e4 * self.tolerance**2:
            return Verdict.ARRIVED
        if self.slow and gain <= 1e-18 * objective:
            return Verdict.STALLED
        if gain > _FAR * objective:
            return Verdict.FAR
        return Verdict.SLOW if self.slow else Verdict.CLOSING

    def steps_left(self) -> float:
        """At the pace of the last few, or 0 if it is too early to say."""
        if len(self.gains) < 8:
            return 0.0
        before, now = max(self.gains[-8:-6]), max(*self.gains[-2:], 1e-300)
        pace = math.log(max(before / now, 1.1)) / 6
        return min(math.log(now / self.tolerance**2) / pace, 15 * len(self.gains))

    def _is_escaping(self, objective: float, gain: float, size: float, lost_rank: int) -> bool:
        """The loss has vanished, long steps gain nothing, or the direction they took has gone flat."""
        self.idle_strides += gain < 1e-11 * self.first and size > max(1e-3, self.size / 2)
        striding = self.slow and self.size > 0.1 and self.gain < 1e-4 * self.first
        return (
            objective < 1e-10 * self.first
            or self.idle_strides >= 3
            or (striding and lost_rank > self.lost_rank)
        )
