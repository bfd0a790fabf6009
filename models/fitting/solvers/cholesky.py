"""These Cholesky factors tolerate a singular matrix, by setting aliased columns aside or by damping."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack, solve_triangular

from models.arrays import Floats, Integers

Inverse: TypeAlias = Callable[[Floats], Floats]
"""An inverse solves a linear system for a vector."""

TINY = 1e-30
"""This is added to a curvature that may be 0, so that dividing by it stays finite."""
_GRAM_ROUNDING = 1e-13  # A Gram matrix cannot tell a smaller unexplained share of a column from none.
_NULL_ROUNDING = 1e-12  # Smaller entries of a null vector are rounding, which unequal units would magnify.
_DAMPINGS = (1e-12, 1e-9, 1e-6, 1e-3, 1.0)  # These shares of the diagonal are added in turn, until one works.


@dataclass(frozen=True)
class PivotedCholesky:
    """RᵀR is the matrix with its columns in `order`. R is [rank, columns], and the aliased ones come last."""

    upper: Floats
    order: Integers

    @classmethod
    def of(
        cls, matrix: Floats, tolerance: float = _GRAM_ROUNDING, norms: Floats | None = None
    ) -> "PivotedCholesky":
        """A column is aliased once the others leave less than `tolerance` of its squared norm unexplained."""
        if norms is None:
            norms = np.sqrt(np.maximum(matrix.diagonal(), 0.0))
        norms = np.where(norms > 0, norms, 1.0)
        scaled = matrix / norms
        scaled /= norms[:, None]
        if scaled.diagonal().max(initial=0.0) <= tolerance:
            return cls(scaled[:0], np.arange(len(matrix)))
        packed, pivots, rank, _ = lapack.dpstrf(scaled.T, tol=tolerance, overwrite_a=True)
        packed *= norms[pivots - 1]
        return cls(packed[:rank], pivots - 1)  # What lies below the diagonal is never read.

    @property
    def rank(self) -> int:
        return len(self.upper)

    @property
    def kept(self) -> Integers:
        return self.order[: self.rank]

    def solve(self, vector: Floats) -> Floats:
        """The solution is 0 in the aliased columns."""
        solution = np.zeros_like(vector)
        if self.rank:
            solution[self.kept] = lapack.dpotrs(self.upper[:, : self.rank], vector[self.kept])[0]
        return solution

    def solve_triangle(self, values: Floats, transposed: bool = False) -> Floats:
        """The values are multiplied by R⁻¹ or R⁻ᵀ, over the kept columns."""
        square = self.upper[:, : self.rank]
        return np.asarray(solve_triangular(square, values, trans=int(transposed), check_finite=False))

    def null_space(self) -> Floats:
        """Each of the [columns, aliased] vectors is an aliased column, less the mix that explains it."""
        null = np.zeros((len(self.order), len(self.order) - self.rank))
        null[self.kept] = -self.solve_triangle(self.upper[:, self.rank :])
        null[self.order[self.rank :], np.arange(null.shape[1])] = 1.0
        return null

    def inverse_root(self) -> Floats:
        """This [columns, rank] matrix, times its transpose, is a generalised inverse."""
        root = np.zeros((len(self.order), self.rank))
        root[self.kept] = self.solve_triangle(np.eye(self.rank))
        return root

    def least_norm(self, solution: Floats, units: Floats) -> Floats:
        """Of the solutions that fit as this one does, the result has the least ‖units · solution‖."""
        if self.rank == len(self.order):
            return solution
        null = self.null_space()
        null[np.abs(null) < _NULL_ROUNDING] = 0.0
        return np.asarray(solution - null @ np.linalg.lstsq(units[:, None] * null, units * solution)[0])


def damped_inverse(matrix: Floats, ridge: Floats | float) -> Inverse:
    """This inverts matrix + diag(ridge). If that is singular, a solution goes far along its null space."""
    if not len(matrix):
        return np.copy
    upper = damped_cholesky(matrix, ridge)
    return lambda vector: np.asarray(lapack.dpotrs(upper, vector)[0])


def damped_cholesky(matrix: Floats, ridge: Floats | float) -> Floats:
    """The result is the upper factor of matrix + diag(ridge), or the identity if no damping gives one."""
    for damping in _DAMPINGS:
        damped = matrix.astype(float)
        diagonal = damped.reshape(-1)[:: len(matrix) + 1]
        diagonal += diagonal * damping + (ridge + TINY)
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(damped.T).T  # Unlike SciPy's, NumPy's lets other threads run.
    return np.eye(len(matrix))
