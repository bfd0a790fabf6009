"""Cholesky factors that tolerate lost rank, by setting aside what other columns explain or by damping."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import cholesky, lapack, solve_triangular

from models.arrays import Floats, Integers

Inverse: TypeAlias = Callable[[Floats], Floats]
"""Divides a vector by some matrix."""

ROUNDING = 1e-13
"""A Gram matrix cannot tell a smaller unexplained share of a column's square from none."""


@dataclass(frozen=True)
class Factor:
    """RᵀR is the matrix with its columns in `order`. R is [rank, columns] and upper triangular."""

    upper: Floats
    order: Integers

    @classmethod
    def of(cls, matrix: Floats, tolerance: float = ROUNDING, sizes: Floats | None = None) -> "Factor":
        """Sets a column aside once what is left of its square is under `tolerance` × its size²."""
        if sizes is None:
            sizes = np.sqrt(np.maximum(matrix.diagonal(), 0.0))
        sizes = np.where(sizes > 0, sizes, 1.0)
        scaled = matrix / sizes
        scaled /= sizes[:, None]
        if scaled.diagonal().max(initial=0.0) <= tolerance:
            return cls(scaled[:0], np.arange(len(matrix)))
        packed, pivots, rank, _ = lapack.dpstrf(scaled.T, tol=tolerance, overwrite_a=True)
        packed *= sizes[pivots - 1]
        return cls(packed[:rank], pivots - 1)  # What lies below the diagonal is never read.

    @property
    def rank(self) -> int:
        return len(self.upper)

    @property
    def kept(self) -> Integers:
        return self.order[: self.rank]

    def solve(self, vector: Floats) -> Floats:
        """A solution that is 0 in the columns set aside."""
        solution = np.zeros_like(vector)
        if self.rank:
            solution[self.kept] = lapack.dpotrs(self.upper[:, : self.rank], vector[self.kept])[0]
        return solution

    def divide(self, values: Floats, transposed: bool = False) -> Floats:
        """R⁻¹ or R⁻ᵀ times some values, over the kept columns."""
        square = self.upper[:, : self.rank]
        return np.asarray(solve_triangular(square, values, trans=int(transposed), check_finite=False))

    def null_space(self) -> Floats:
        """[columns, columns - rank]: each column set aside, less the combination that explains it."""
        null = np.zeros((len(self.order), len(self.order) - self.rank))
        null[self.kept] = -self.divide(self.upper[:, self.rank :])
        null[self.order[self.rank :], np.arange(null.shape[1])] = 1.0
        return null

    def inverse_root(self) -> Floats:
        """[columns, rank]: times its transpose, a generalised inverse."""
        root = np.zeros((len(self.order), self.rank))
        root[self.kept] = self.divide(np.eye(self.rank))
        return root

    def least_norm(self, solution: Floats, units: Floats) -> Floats:
        """Of the solutions that fit as this one does, the one with the least ‖units · solution‖."""
        if self.rank == len(self.order):
            return solution
        null = self.null_space()
        return np.asarray(solution - null @ np.linalg.lstsq(units[:, None] * null, units * solution)[0])


def damped_inverse(matrix: Floats, ridge: Floats) -> Inverse:
    """Of matrix + diag(ridge). Where that is singular, a solution is a long step along its null space."""
    if not len(matrix):
        return np.copy
    single = matrix.itemsize == 4
    for damping in (1e-6, 1e-3, 1.0) if single else (1e-12, 1e-9, 1e-6, 1e-3, 1.0):
        damped = matrix.copy()
        diagonal = damped.reshape(-1)[:: len(matrix) + 1]
        diagonal += diagonal * damping + (ridge + 1e-30)
        with suppress(np.linalg.LinAlgError):
            # NumPy's lets other threads run, but knows only double precision.
            upper = cholesky(damped.T, check_finite=False) if single else np.linalg.cholesky(damped.T).T
            break
    else:
        return np.copy
    solve = lapack.spotrs if single else lapack.dpotrs
    return lambda vector: np.asarray(solve(upper, vector)[0], dtype=float)
