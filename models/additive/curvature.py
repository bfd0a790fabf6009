"""The loss's Hessian in the prior's coordinates both guides the steps and tells each weight's uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg import lapack

from models.additive.prior import Piece, Prior
from models.arrays import Flags, Floats
from models.fitting.data.chunks import CHUNK_CELLS, Chunk
from models.fitting.data.design import Design
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.cholesky import TINY, damped_cholesky
from models.fitting.solvers.hessian import importance_sample

_MOST_ROWS = 60_000
"""The core's Hessian is summed over a sample of this many rows. The gradient is exact, so the weights are."""
_SINGLE_PRECISION_FROM = 2e9
"""A Hessian of this many multiplications is summed in single precision, which halves its time."""
_SINGLE_PRECISION_ROUNDING = 1e-6
"""The diagonal is then raised by this share, so that rounding leaves the Hessian positive definite."""
_CROWDING_ITERATIONS = 8
"""This many steps solve for the share of the rows that the coordinates outside the core leave unused."""


@dataclass(frozen=True)
class Curvature:
    core: Floats
    """This is the mean loss's Hessian in the core. The outputs of a softmax share their average."""
    diagonal: Floats
    """The other coordinates have only their [outputs, coordinates] entries of the diagonal."""
    rows: Floats
    """Each output's curvature is spread as if over this many equal rows."""
    dispersion: float
    """This is the variance of the rows' gradients over their curvature."""

    @classmethod
    def at(cls, problem: FitProblem, subproblem: Subproblem, prior: Prior, theta: Floats) -> "Curvature":
        share = min(_MOST_ROWS / subproblem.rows, 1.0)
        is_costly = share * subproblem.rows * prior.core_size**2 >= _SINGLE_PRECISION_FROM
        measure = partial(
            _sums, subproblem, theta, prior.core, share, np.float32 if is_costly else np.float64
        )
        core, diagonal, totals, squares, gradient_squares = problem.data.total(measure)
        core[np.diag_indices_from(core)] *= 1 + is_costly * _SINGLE_PRECISION_ROUNDING
        others = diagonal @ prior.mixing[:, prior.core_size :].power(2)
        return cls(
            core / subproblem.weight,
            others / subproblem.weight,
            totals**2 / (squares + TINY),
            gradient_squares / (totals.sum() + TINY),
        )

    def times(self, vector: Floats) -> Floats:
        size = len(self.core)
        return np.hstack((vector[:, :size] @ self.core, vector[:, size:] * self.diagonal))


class PenalisedHessian:
    """This is the curvature plus a ridge, over the coordinates that are free."""

    def __init__(self, curvature: Curvature, l2: Floats, free: Flags) -> None:
        self._curvature = curvature
        self._l2 = l2
        self._free = free
        self._size = len(curvature.core)
        self._kept = np.flatnonzero(free[:, : self._size].any(axis=0))
        core = (
            curvature.core
            if len(self._kept) == self._size
            else curvature.core[np.ix_(self._kept, self._kept)]
        )
        self._upper = damped_cholesky(core, l2[self._kept])
        self._diagonal = curvature.diagonal + l2[self._size :] + TINY

    def solve(self, vector: Floats) -> Floats:
        vector = vector.reshape(self._free.shape) * self._free
        solution = np.zeros_like(vector)
        if len(self._kept):
            solution[:, self._kept] = lapack.dpotrs(self._upper, vector[:, self._kept].T)[0].T
        solution[:, self._size :] = vector[:, self._size :] / self._diagonal
        return solution * self._free

    def degrees_of_freedom(self) -> Floats:
        """The [outputs, coordinates] run from 0, where the prior decides, to 1, where the rows do."""
        freedom = np.zeros(self._free.shape)
        if len(self._kept):
            inverse_root = lapack.dtrtri(self._upper)[0]
            freedom[:, self._kept] = 1 - self._l2[self._kept] * np.vecdot(inverse_root, inverse_root)
        # The other coordinates crowd one another: each can use only the share of the rows that is left.
        diagonal = self._curvature.diagonal
        left = np.ones((len(freedom), 1))
        for _ in range(_CROWDING_ITERATIONS if diagonal.size else 0):
            freedom[:, self._size :] = left * diagonal / (left * diagonal + self._l2[self._size :] + TINY)
            left /= left + freedom[:, self._size :].sum(axis=1, keepdims=True) / (
                self._curvature.rows[:, None] + 1
            )
        return np.maximum(freedom, 0.0) * self._free


def _sums(
    subproblem: Subproblem,
    theta: Floats,
    core: Sequence[Piece],
    share: float,
    precision: DTypeLike,
    chunk: Chunk,
) -> tuple[Floats, Floats, Floats, Floats, float]:
    design = chunk.design
    family = subproblem.spec.family
    rows = family.information(design.scores(theta)[None], chunk.target[subproblem.label, None])
    weights = subproblem.row_weights(chunk)
    weighted = rows.hessian[0] * weights
    averaged = rows.hessian[0].sum(axis=0) / (len(theta) - family.coupled_outputs)
    if share < 1:
        (drawn,), (drawn_weights,) = importance_sample(averaged[None], weights, share)
        hessian = _gram(design.take(drawn), averaged[drawn] * drawn_weights, core, precision)
    else:
        hessian = _gram(design, averaged * weights, core, precision)
    diagonal = np.empty((len(theta), design.width))
    diagonal[:, : design.first_sparse] = (
        weighted.sum(axis=1, keepdims=True) * subproblem.mean_squares[: design.first_sparse]
    )
    diagonal[:, design.first_sparse :] = design.sparse_squares(weighted)
    gradient_squares = float((rows.gradient[0] ** 2 @ weights).sum())
    return hessian, diagonal, weighted.sum(axis=1), np.vecdot(weighted, weighted), gradient_squares


def _gram(design: Design, weights: Floats, core: Sequence[Piece], precision: DTypeLike) -> Floats:
    """The rows are written out in the core's coordinates, as BLAS beats a sparse product by far."""
    columns = np.sort(np.concatenate([piece.columns for piece in core]))
    design = design.select(columns)
    size = sum(piece.size for piece in core)
    gram = np.zeros((size, size))
    scale = weights.max() or 1.0  # Single precision could not hold every weight as it is.
    roots = np.sqrt(weights / scale).astype(precision)
    for rows in np.array_split(np.arange(len(weights)), 1 + len(weights) * len(columns) // (4 * CHUNK_CELLS)):
        matrix = design.take(rows).matrix(precision).T
        rooted = np.empty((size, len(rows)), precision)
        start = 0
        for piece in core:
            first = columns.searchsorted(piece.first_column)
            terms = matrix[first : first + len(piece.columns)]
            rooted[start : start + piece.size] = (
                terms if piece.shapes is None else piece.shapes.T.astype(precision) @ terms
            )
            start += piece.size
        rooted *= roots[rows]
        gram += rooted @ rooted.T
    return gram * scale
