"""A weight whose sign is constrained is either free or held at 0. Block principal pivoting finds which.

The method (Júdice and Pires, 1994) needs only solutions without constraints, so any solver can serve it.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

import numpy as np

from models.arrays import Flags, Floats
from models.fitting.problem import FitProblem
from models.fitting.solvers.base import Solved, Solver
from models.fitting.solvers.evaluation import EvaluationPoint, evaluate

MOST_PIVOTS = 100
_PATIENCE = 3  # After so many exchanges that leave no fewer weights wrong, one is exchanged at a time.
_GRADIENT_ROUNDING = 1e-9  # A smaller gradient, relative to a typical score, does not free a weight.


class Pivoting:
    def __init__(self, signs: Floats, score_scale: float) -> None:
        """`signs` has the shape of the weights, and is 0 where a weight may have either."""
        self.signs = signs
        self.held: Flags = np.zeros(signs.shape, bool)
        self._rounding = _GRADIENT_ROUNDING * score_scale
        self._fewest_wrong = signs.size + 1
        self._patience = _PATIENCE

    def exchange(self, weights: Floats, gradient: Floats) -> bool:
        """Free weights of the wrong sign are held, and held ones that pull the right way are freed.

        The result says whether there were any. If not, the weights are the constrained optimum.
        """
        wrong = np.where(self.held, self.signs * gradient < -self._rounding, self.signs * weights < 0)
        places = np.flatnonzero(wrong)
        self._patience = _PATIENCE if len(places) < self._fewest_wrong else self._patience - 1
        self._fewest_wrong = min(self._fewest_wrong, len(places))
        self.held = self.held.copy()
        self.held.flat[places if self._patience >= 0 else places[-1:]] ^= True
        return len(places) > 0

    def start_again(self) -> None:
        """The objective has changed, so the earlier counts of wrong weights say nothing."""
        self._fewest_wrong = self.signs.size + 1

    def feasible(self, weights: Floats) -> Floats:
        return np.where(self.held | (self.signs * weights < 0), 0.0, weights)


def solve_with_signs(
    solver: Solver, strength: float, starts: Sequence[Floats] | None
) -> tuple[FitProblem, Solved]:
    """In the returned problem, the weights that are held at 0 are not free."""
    original = solver.problem
    solved = solver.solve(strength, starts)
    if not original.spec.signs:
        return original, solved
    subproblems = original.subproblems
    signs = np.zeros(subproblems[0].free.shape)
    signs[:, 1 + np.array(list(original.spec.signs))] = list(original.spec.signs.values())
    pivotings = [Pivoting(signs * each.free, original.score_scale) for each in subproblems]
    solver = copy(solver)
    for _ in range(MOST_PIVOTS):
        points = map(EvaluationPoint, subproblems, (solution.theta for solution in solved.solutions))
        exchanged = [
            pivoting.exchange(at.theta, original.penalty(each, strength).subgradient(at.theta, at.gradient))
            for pivoting, each, at in zip(
                pivotings, subproblems, evaluate(original, list(points)), strict=True
            )
        ]
        if not any(exchanged):
            return solver.problem, solved
        pairs = zip(subproblems, pivotings, strict=True)
        restricted = tuple(replace(each, free=each.free & ~pivoting.held) for each, pivoting in pairs)
        solver.problem = replace(original, subproblems=restricted)
        solved = solver.solve(strength, None)
    pairs_left = zip(solved.solutions, pivotings, strict=True)
    unsettled = [
        replace(each, theta=pivoting.feasible(each.theta), converged=False) for each, pivoting in pairs_left
    ]
    return solver.problem, Solved(unsettled, solved.collinear)
