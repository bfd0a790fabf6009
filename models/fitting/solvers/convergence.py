"""The stopping rule reads from the run of steps whether a fit has converged, or never will."""

from typing import Literal

import numpy as np

from models.arrays import Floats
from models.fitting.problem import FitProblem, Subproblem

_SLOW_RATIO = 0.2  # Progress is slow if a step promises more than this share of what the last one did.
_SLOW_MARGIN = 10.0  # The optimum may then lie this many steps away.
_DECREASE_FACTOR = 1e4  # Many small moves can add up, so the decrease must be under this × tolerance² too.
_ROUNDING_DECREASE = 1e-18  # A step that promises this share of the objective only follows rounding.
_VANISHED = 1e-10  # An objective under this share of its first value is as good as 0.
# The classes are separated once this many steps were long, did not shrink, and promised next to nothing.
_IDLE_STEPS = 3
_IDLE_LENGTH = 1e-3
_IDLE_DECREASE = 1e-11
# With pinned levels no optimum exists, so the other weights get less care. A long last step is divergence.
_PINNED_DECREASE = 1e-9
_PINNED_STEPS = 100
_PINNED_LONG_STEP = 0.1


class StoppingRule:
    def __init__(self, problem: FitProblem, subproblem: Subproblem, tolerance: float, objective: float):
        self.may_separate = problem.spec.may_separate
        self.has_pinned_levels = len(subproblem.pinned_levels) > 0
        self.score_scale = problem.score_scale
        self.tolerance = tolerance
        self.first_objective = objective
        self.last_decrease = np.inf
        self.last_length = np.inf
        self.steps = 0
        self.idle_steps = 0
        self.is_slow = False

    def judge(
        self, theta: Floats, length: float, decrease: float, objective: float
    ) -> Literal["continue", "converged", "stalled", "diverging"]:
        """The next step would move some weight by `length`, and promises to lower the objective so much."""
        is_long = length > max(_IDLE_LENGTH, self.last_length / 2)
        self.idle_steps += is_long and decrease < _IDLE_DECREASE * self.first_objective
        was_slow = self.is_slow
        self.is_slow = not 0 < decrease < _SLOW_RATIO * self.last_decrease
        # Slow steps are uneven, so one short step among them does not show that the optimum is near.
        distance = _SLOW_MARGIN * max(length, self.last_length) if self.is_slow or was_slow else length
        self.last_decrease = decrease
        self.last_length = length
        self.steps += 1
        has_vanished = objective < _VANISHED * self.first_objective
        if self.may_separate and (has_vanished or self.idle_steps >= _IDLE_STEPS):
            return "diverging"
        if self.has_pinned_levels and (decrease < _PINNED_DECREASE * objective or self.steps > _PINNED_STEPS):
            return "diverging" if length > _PINNED_LONG_STEP else "stalled"
        is_near = distance <= self.tolerance * max(self.score_scale, np.abs(theta).max())
        scale = max(objective, _VANISHED * self.score_scale**2)
        if is_near and decrease <= _DECREASE_FACTOR * self.tolerance**2 * scale:
            return "converged"
        return "stalled" if self.is_slow and decrease <= _ROUNDING_DECREASE * objective else "continue"
