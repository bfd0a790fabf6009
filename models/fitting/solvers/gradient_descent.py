"""Gradient descent runs as textbooks give it: from zero, at a fixed learning rate, on the stored weights."""

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.penalties import ColumnPenalty, soft_threshold
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.base import Solution
from models.fitting.solvers.evaluation import Evaluating, EvaluationPoint, LossEvaluation

_MOST_ITERATIONS = 10_000
_HOPELESS_RISE = 1e6  # An objective that has grown by this factor will not come back.
_ROUNDING_RISE = 1 + 1e-9


class GradientDescent:
    def __init__(self, problem: FitProblem, subproblem: Subproblem) -> None:
        self.problem = problem
        self.subproblem = subproblem
        self.loss_factor = problem.spec.family.reported_loss_factor
        standard = problem.standardisation
        # A unit of a stored weight adds these amounts to its own entry of θ, and to the intercept's.
        self.to_theta = standard.spread / standard.scale
        self.to_intercept = (standard.centre - standard.mean) / standard.scale

    def solve(self, penalty: ColumnPenalty, tolerance: float) -> Evaluating[Solution]:
        """The descent stops once no entry of the gradient is above `tolerance`."""
        spec = self.problem.spec
        learning_rate = spec.learning_rate or self._safe_learning_rate(penalty)
        theta = np.where(self.subproblem.free, 0.0, self.subproblem.null_theta)
        theta[:, 0] -= self.problem.standardisation.target_centre
        current = yield EvaluationPoint(self.subproblem, theta)
        first = self.loss_factor * current.loss
        history: list[float] = []
        converged = False
        while not converged and len(history) < (spec.max_iter or _MOST_ITERATIONS):
            theta = self._step(current, penalty, learning_rate * self.loss_factor)
            current = yield EvaluationPoint(self.subproblem, theta)
            with np.errstate(over="ignore", invalid="ignore"):
                history.append(self.loss_factor * (current.loss + penalty.value(theta)))
            if not history[-1] <= _HOPELESS_RISE * first:
                break
            steepest = np.abs(penalty.subgradient(theta, current.gradient)).max()
            converged = bool(steepest <= tolerance * self.problem.score_scale)
        if not history[-1] <= _ROUNDING_RISE * first:
            raise Refusal(
                "diverged",
                f"Gradient descent diverged: its loss rose from {first:.6g} to {history[-1]:.6g} by step "
                f"{len(history)}. Lower learning_rate from {learning_rate:g}, or leave it out.",
            )
        return Solution("gradient_descent", theta, current.held_out_loss, converged, tuple(history))

    def _step(self, current: LossEvaluation, penalty: ColumnPenalty, learning_rate: float) -> Floats:
        theta = current.theta
        stored_gradient = self.to_theta * (current.gradient + penalty.l2 * theta)
        stored_gradient += self.to_intercept * current.gradient[:, :1]
        moved = theta - learning_rate * self.to_theta * stored_gradient
        moved = soft_threshold(moved, learning_rate * self.to_theta**2 * penalty.l1)
        moved = np.where(self.subproblem.free, moved, theta)
        moved[:, 0] += (moved - theta) / self.to_theta @ self.to_intercept
        return moved

    def _safe_learning_rate(self, penalty: ColumnPenalty) -> float:
        """One over a bound on the Hessian's trace cannot overshoot."""
        standard = self.problem.standardisation
        mean_squares = self.problem.moments.mean_squares(standard.mean) / standard.scale**2
        trace = self.problem.spec.family.curvature_bound * (mean_squares @ self.subproblem.free.any(axis=0))
        return 1 / (self.loss_factor * float(trace + (penalty.l2 * self.to_theta**2).max()) or 1.0)
