"""Plain gradient descent as textbooks give it: from zero, at a fixed rate, on the scaled terms."""

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.objective.evaluation import Request, Solver
from models.fitting.objective.penalty import Penalty, shrink
from models.fitting.objective.problem import Problem, Solution, Split

_MOST_ITERATIONS = 10_000


class GradientDescent:
    def __init__(self, problem: Problem, split: Split) -> None:
        self.problem, self.split = problem, split
        frame = problem.frame
        # A stored weight w adds `stretch` · w to its own cell of θ and `lift` · w to the intercept's.
        self.stretch, self.lift = frame.spread / frame.scale, (frame.centre - frame.mean) / frame.scale
        self.doubling = 2.0 if problem.spec.family == "squared" else 1.0
        """A regression descends the mean squared error, which is twice its loss."""

    def solve(self, penalty: Penalty, tolerance: float) -> Solver[Solution]:
        """Stops once no weight's slope is above `tolerance`. Every solve starts afresh."""
        spec, split = self.problem.spec, self.split
        rate = spec.learning_rate or self._safe_rate(penalty)
        theta = np.where(split.free, 0.0, split.start)
        theta[:, 0] -= self.problem.frame.offset
        point = yield Request(split, theta)
        first, history = self.doubling * point.loss, list[float]()
        converged, unit = False, self.problem.unit
        while not converged and len(history) < (spec.max_iter or _MOST_ITERATIONS):
            theta = self._step(point.theta, point.gradient, penalty, rate * self.doubling)
            point = yield Request(split, theta)
            with np.errstate(over="ignore", invalid="ignore"):
                history.append(self.doubling * (point.loss + penalty.value(point.theta)))
            if not history[-1] <= 1e6 * first:
                break
            converged = np.abs(penalty.slope(point.theta, point.gradient)).max() <= tolerance * unit
        if not history[-1] <= first * (1 + 1e-9):
            raise Refusal(
                "diverged",
                f"Gradient descent diverged: its loss rose from {first:.6g} to {history[-1]:.6g} by step "
                f"{len(history)}. Lower learning_rate from {rate:g}, or leave it out.",
            )
        return Solution(point.theta, point.held_loss, bool(converged), tuple(history))

    def _step(self, theta: Floats, gradient: Floats, penalty: Penalty, rate: float) -> Floats:
        slope = self.stretch * (gradient + penalty.l2 * theta) + self.lift * gradient[:, :1]
        moved = shrink(theta - rate * self.stretch * slope, rate * self.stretch**2 * penalty.l1)
        moved = np.where(self.split.free, moved, theta)
        moved[:, 0] += (moved - theta) / self.stretch @ self.lift
        return moved

    def _safe_rate(self, penalty: Penalty) -> float:
        """One over a bound on the Hessian's trace, which cannot overshoot."""
        problem = self.problem
        moments, frame = problem.moments, problem.frame
        squares = (moments.deviation[:-1] ** 2 + (moments.mean[:-1] - frame.mean) ** 2) / frame.scale**2
        bend = 0.5 if problem.spec.family != "squared" and problem.spec.link == "logit" else self.doubling
        ridge = self.doubling * (penalty.l2 * self.stretch**2).max()
        return 1 / (bend * float(squares @ self.split.free.any(axis=0)) + ridge or 1.0)
