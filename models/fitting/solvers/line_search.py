"""Newton's method and L-BFGS share this loop: propose a step, test for convergence, and search along it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import ClassVar

import numpy as np

from models.arrays import Floats
from models.fitting.penalties import ColumnPenalty
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.result import SolverName
from models.fitting.solvers.base import Solution
from models.fitting.solvers.convergence import StoppingRule
from models.fitting.solvers.evaluation import Evaluating, EvaluationPoint, LossEvaluation
from models.fitting.solvers.hessian import HessianRequest

_MOST_ITERATIONS = 2000
_MOST_BACKTRACKS = 60
_ARMIJO = 1e-4  # A step is accepted if it brings this share of the decrease that it promised.
_BACKTRACK_RANGE = (0.1, 0.5)  # A step that fails is cut to a share of itself within this range.
_OBJECTIVE_ROUNDING = 1e-13  # The objective has this relative error, times the largest weight,
_LARGEST_ROUNDING = 1e-7  # up to this limit.


class LineSearchMethod(ABC):
    """An instance solves one subproblem. It keeps its place, so each penalty of a path starts warm."""

    name: ClassVar[SolverName]
    current: LossEvaluation

    def __init__(self, problem: FitProblem, subproblem: Subproblem) -> None:
        self.problem = problem
        self.subproblem = subproblem

    @abstractmethod
    def first_hessian(self, theta: Floats) -> HessianRequest:
        """The first pass measures this much of the Hessian."""

    @abstractmethod
    def next_hessian(self, penalty: ColumnPenalty, step: Floats, is_slow: bool) -> HessianRequest | None:
        """The pass at the end of this step measures this much of the Hessian, if any."""

    @abstractmethod
    def step(self, penalty: ColumnPenalty) -> Floats:
        """The step leads from the current θ to where the optimum seems to be."""

    @abstractmethod
    def may_stop(self, penalty: ColumnPenalty) -> bool:
        """The method knows enough of the Hessian for a short step to mean that the optimum is near."""

    @abstractmethod
    def move_to(self, evaluation: LossEvaluation, request: HessianRequest | None) -> None:
        """The evaluation becomes the current one. It holds the Hessian that was requested, if any."""

    def start(self, theta: Floats) -> Evaluating[None]:
        request = self.first_hessian(theta)
        self.move_to((yield EvaluationPoint(self.subproblem, theta, request)), request)

    def solve(self, penalty: ColumnPenalty, tolerance: float) -> Evaluating[Solution]:
        """The method stops once a step moves no weight by more than `tolerance`, relative to the largest."""
        objective = self.current.loss + penalty.value(self.current.theta)
        stopping = StoppingRule(self.problem, self.subproblem, tolerance, objective)
        history: list[float] = []
        while len(history) < (self.problem.spec.max_iter or _MOST_ITERATIONS):
            theta = self.current.theta
            held_out_loss = self.current.held_out_loss
            step = self.step(penalty)
            decrease = penalty.predicted_decrease(theta, self.current.gradient, step)
            status = stopping.judge(theta, float(np.abs(step).max()), decrease, objective)
            if status == "diverging":
                return Solution(self.name, theta, held_out_loss, False, tuple(history), divergence=step)
            if status != "continue" and self.may_stop(penalty):
                theta = theta + step if status == "converged" else theta
                return Solution(self.name, theta, held_out_loss, True, (*history, objective))
            request = self.next_hessian(penalty, step, stopping.is_slow)
            evaluate = partial(self._evaluate, request)
            found = yield from backtrack(
                evaluate, self.current, penalty, step, decrease, self.problem.score_scale
            )
            if found is None:
                break
            self.move_to(found, request)
            objective = found.loss + penalty.value(found.theta)
            history.append(objective)
        return Solution(self.name, self.current.theta, self.current.held_out_loss, False, tuple(history))

    def _evaluate(self, request: HessianRequest | None, theta: Floats) -> Evaluating[LossEvaluation]:
        return (yield EvaluationPoint(self.subproblem, theta, request))


def backtrack(
    evaluate: Callable[[Floats], Evaluating[LossEvaluation]],
    current: LossEvaluation,
    penalty: ColumnPenalty,
    step: Floats,
    decrease: float,
    score_scale: float,
) -> Evaluating[LossEvaluation | None]:
    """The result is as far along the step as Armijo's rule allows, or None if that is nowhere."""
    objective = current.loss + penalty.value(current.theta)
    largest = max(1.0, np.abs(current.theta).max() / score_scale)
    rounding = objective * min(_OBJECTIVE_ROUNDING * largest, _LARGEST_ROUNDING)
    length = 1.0
    for _ in range(_MOST_BACKTRACKS):
        trial = yield from evaluate(current.theta + length * step)
        rise = trial.loss + penalty.value(trial.theta) - objective
        if rise <= rounding - _ARMIJO * length * decrease:
            return trial
        # The next try is at the minimum of the parabola that has this rise and the promised slope.
        minimum = 0.5 * length * decrease / (rise + length * decrease) if rise > 0 else 1.0
        length *= float(np.clip(minimum, *_BACKTRACK_RANGE))
    return None
