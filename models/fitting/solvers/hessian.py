"""A pass can also sum the loss's Hessian, or its diagonal blocks, over all rows or a sample of them.

Gradients are always exact, so a sampled Hessian costs iterations and never accuracy.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Integers
from models.families.base import Derivatives
from models.fitting.data.chunks import CHUNK_CELLS, stratified_points
from models.fitting.data.design import Design
from models.fitting.solvers.cholesky import TINY

COUPLED_ROWS = 1024
"""The Hessian of coupled outputs is summed over this many rows at a time, which bounds its memory."""
_NEGLIGIBLE_COUPLING = 1e-15  # Products of smaller numbers can be subnormal, which is slow.
_LEAST_SHARE = 0.05  # This share of the rows costs little beside the pass that it is drawn from.
_WORTHWHILE_SHARE = 0.7  # Drawing a larger sample takes longer than reading every row.
_SINGLE_PRECISION_FROM = 200  # Blocks this wide take most of a fit's time, which this halves.
_MISSED_SHARE = 0.01  # A column with less of its expected curvature than this was missed by the sample.


@dataclass(frozen=True)
class HessianRequest(ABC):
    columns: Integers
    """These columns of θ rise, and start with the intercept's."""
    share: float
    """This share of the rows is read."""

    @abstractmethod
    def measure(self, design: Design, rows: Derivatives, fit: int, weights: Floats) -> tuple[Floats, ...]:
        """One chunk gives these sums for one of the fits in `rows`."""

    def with_missed_columns(self, hessian: Floats, mean_squares: Floats) -> Floats:
        """A rare column that the sample missed gets the curvature that it would have in average rows."""
        if self.share == 1:
            return hessian
        diagonal = hessian.diagonal().reshape(-1, len(self.columns))
        expected = diagonal[:, :1] * mean_squares[self.columns]
        return hessian + np.diag((expected * (diagonal < _MISSED_SHARE * expected)).ravel())


@dataclass(frozen=True)
class FullHessian(HessianRequest):
    """The one array is the Hessian of these columns for all outputs together."""

    basis: Floats | None = None
    """The terms are first multiplied by this [terms, terms] matrix."""

    def measure(self, design: Design, rows: Derivatives, fit: int, weights: Floats) -> tuple[Floats, ...]:
        drawn: slice | Integers = slice(None)
        if self.share < 1:
            (drawn,), (weights,) = importance_sample(rows.hessian[fit].sum(axis=0)[None], weights, self.share)
            design = design.take(np.asarray(drawn))
        if self.basis is not None:
            design = replace(design, dense=(design.dense / design.spread) @ self.basis * design.spread)
        design = design.select(self.columns)
        if rows.coupling is None:
            return (design.gram(rows.hessian[fit, 0, drawn] * weights),)
        return (_coupled_hessian(design, rows.coupling[fit][:, drawn] * np.sqrt(weights)),)


@dataclass(frozen=True)
class HessianBlocks(HessianRequest):
    """The first array is each output's own block, [outputs, columns, columns].

    The second is exact, and [2, outputs, 1 + sparse columns]: the Hessian's first row, and its diagonal.
    """

    def measure(self, design: Design, rows: Derivatives, fit: int, weights: Floats) -> tuple[Floats, ...]:
        curvatures = rows.hessian[fit]
        weighted = curvatures * weights
        totals = weighted.sum(axis=1, keepdims=True)
        first_row = np.hstack((totals, design.sparse_sums(weighted)))
        diagonal = first_row if design.is_one_hot else np.hstack((totals, design.sparse_squares(weighted)))
        exact = np.array([first_row, diagonal])
        if len(self.columns) == 1:
            return totals[:, None], exact
        design = design.select(self.columns)
        precision = np.float32 if design.width >= _SINGLE_PRECISION_FROM else np.float64
        if self.share == 1:
            matrix = design.matrix(precision)
            scaled = (matrix * factors[:, None] for factors in np.sqrt(weighted).astype(precision))
            return np.array([root.T @ root for root in scaled]), exact
        blocks = []
        outputs_at_once = math.ceil(CHUNK_CELLS / (self.share * len(weights) * design.width))
        for first in range(0, len(curvatures), outputs_at_once):
            outputs = curvatures[first : first + outputs_at_once]
            drawn, drawn_weights = importance_sample(outputs, weights, self.share)
            factors = np.sqrt(drawn_weights * np.take_along_axis(outputs, drawn, 1))
            roots = design.take(drawn.ravel()).matrix(precision).reshape(*drawn.shape, -1)
            roots *= factors[..., None].astype(precision)
            blocks.append(roots.mT @ roots)
        return np.concatenate(blocks), exact


def importance_sample(curvatures: Floats, weights: Floats, share: float) -> tuple[Integers, Floats]:
    """Rows are drawn in proportion to each of [k, rows] curvatures, with weights that undo the bias.

    Where a class is rare, few rows have any curvature, and a uniform sample would miss them.
    """
    curvatures = curvatures + TINY
    cumulative = np.cumsum(curvatures * weights, axis=1)
    points = stratified_points(math.ceil(share * len(weights)))
    drawn = np.array([each[:-1].searchsorted(points * each[-1]) for each in cumulative])
    return drawn, cumulative[:, -1:] / len(points) / np.take_along_axis(curvatures, drawn, 1)


def sample_share(wanted_rows: float, rows: int, outputs: int = 1) -> float:
    """Each output's sample has this share of the rows. A pass takes about √outputs times as long."""
    share = max(wanted_rows / rows, _LEAST_SHARE / math.sqrt(outputs))
    return share if share < _WORTHWHILE_SHARE else 1.0


def _coupled_hessian(design: Design, coupling: Floats) -> Floats:
    """`coupling` is [outputs, rows], and includes the square roots of the rows' weights."""
    outputs, count = coupling.shape
    size = outputs * design.width
    hessian = np.zeros((size, size))
    coupling = np.where(coupling < _NEGLIGIBLE_COUPLING, 0.0, coupling).T
    for rows in np.array_split(np.arange(count), count // COUPLED_ROWS + 1):
        roots = np.einsum("rk,rj->rkj", coupling[rows], design.take(rows).matrix(), order="C")
        roots = roots.reshape(-1, size)
        hessian -= roots.T @ roots
    # Shifting all scores changes nothing, so each row of blocks sums to 0. That gives the diagonal blocks.
    blocks = hessian.reshape(outputs, design.width, outputs, design.width)
    same = np.arange(outputs)
    blocks[same, :, same] = 0.0
    blocks[same, :, same] = -blocks.sum(axis=2)
    return hessian
