"""With more columns than rows, least squares works on the rows, which are smaller than their moments."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.active_set import LowRankGram, l1_path
from models.fitting.solvers.base import DirectSolver, Solution, Solved

_WELL_CONDITIONED = 1e-6  # Eigenvalues within this ratio of the largest keep ten digits.
_ROUNDING = 1e-13  # A singular value or eigenvalue under this share of the largest is taken for 0.


class WideLeastSquares(DirectSolver):
    def __init__(self, problem: FitProblem) -> None:
        super().__init__(problem)
        self.table = problem.data.collect()
        self.matrix = self.table.design.matrix()

    def solve(self, strength: float, starts: Sequence[Floats] | None) -> Solved:
        solutions = [only for (only,) in self.solve_path([strength], starts)]
        columns = self.problem.free_columns
        all_aliased = (tuple((columns[columns > 0] - 1).tolist()),)
        return Solved(solutions, () if self.problem.spec.penalised else all_aliased)

    def follow_path(
        self, strengths: Sequence[float], subproblem: Subproblem, start: Floats
    ) -> list[Solution]:
        spec = self.problem.spec
        rows = spec.learns_from(subproblem.fold, self.table.folds)
        columns = 1 + np.flatnonzero(subproblem.free[0, 1:])
        shares = self.table.weights[0, rows] / subproblem.weight
        units = subproblem.units[columns]
        # Centring removes the intercept, and scaling puts the columns in the penalty's units.
        root = self.matrix.T[columns]
        root = root if rows.all() else root.compress(rows, axis=1)
        means = root @ shares * spec.fit_intercept
        root -= means[:, None]
        root *= np.sqrt(shares)
        root /= units[:, None]
        target_mean = shares @ self.table.target[0, rows] * spec.fit_intercept
        target = (self.table.target[0, rows] - target_mean) * np.sqrt(shares)

        lambdas = [self.problem.to_lambda(strength) for strength in strengths]
        if spec.has_l1:
            l1 = np.full(len(columns), spec.penalty.l1_ratio)
            first = start[0, columns] * units
            weights, converged = l1_path(LowRankGram(root), root @ target, l1, 1 - l1, lambdas, first)
        else:
            weights = _ridge_path(root.T, target, np.array(lambdas)[:, None])
            converged = [True] * len(lambdas)
        thetas = np.zeros((len(lambdas), start.size))
        thetas[:, columns] = weights / units
        thetas[:, 0] = target_mean - thetas[:, columns] @ means
        results = zip(thetas[:, None], self._held_out_losses(subproblem, thetas), converged, strict=True)
        return [Solution("wide_least_squares", *each) for each in results]

    def _held_out_losses(self, subproblem: Subproblem, thetas: Floats) -> Floats:
        rows = self.table.folds == subproblem.fold
        residuals = subproblem.with_unseen_levels(thetas) @ self.matrix[rows].T - self.table.target[0, rows]
        return np.asarray(residuals**2 @ self.table.weights[0, rows] / 2)


def _ridge_path(matrix: Floats, target: Floats, lambdas: Floats) -> Floats:
    """The [k, 1] lambdas give [k, columns] weights. At λ = 0 they are the solution of least norm."""
    squares, left = np.linalg.eigh(matrix @ matrix.T)
    if len(squares) > 1 and squares[1] > _WELL_CONDITIONED * squares[-1]:  # Centring makes the first one 0.
        kept = squares > _ROUNDING * squares[-1]
        return np.asarray(target @ left[:, kept] / (squares[kept] + lambdas) @ left[:, kept].T @ matrix)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)  # This is slower, but squares nothing.
    kept = values > _ROUNDING * values.max(initial=0.0)
    return np.asarray(target @ left[:, kept] * values[kept] / (values[kept] ** 2 + lambdas) @ right[kept])
