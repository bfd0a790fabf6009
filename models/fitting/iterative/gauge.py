"""Measures the Hessian during a pass, as fully as is worth the time.

Gradients are always exact, so a rough Hessian costs iterations and never accuracy.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.objective.losses import Loss
from models.fitting.objective.penalty import Penalty
from models.fitting.objective.problem import Problem, Split
from models.fitting.rows.design import Design
from models.fitting.rows.passes import scattered
from models.fitting.sizing import CHUNK_CELLS, largest_block, largest_hessian

_SINGLE_ROUNDING = 1e-5  # A ridge above this outweighs what single precision gets wrong in a Hessian.


@dataclass(frozen=True)
class Gauge:
    whole: bool
    """Whether it gives one matrix for all outputs, or an outline: a block for each, and the column sums."""
    columns: Integers
    share: float
    """Of the rows."""
    single_precision: bool
    cost: float
    """In passes."""

    def __call__(self, loss: Loss, design: Design, curvatures: Floats, weights: Floats) -> tuple[Floats, ...]:
        diagonal = loss.diagonal(curvatures)
        if not self.whole:
            blocks = self._blocks(replace(design, one_hot=None), diagonal, weights)
            return blocks, design.sums(diagonal * weights)
        if self.share < 1:
            (rows,), (weights,) = self._sample(diagonal.sum(axis=0, keepdims=True), weights)
            design, curvatures = design.take(rows), curvatures[:, rows]
        return (loss.hessian(self._part(design), curvatures, weights),)

    def _blocks(self, design: Design, diagonal: Floats, weights: Floats) -> Floats:
        if len(self.columns) == 1:
            return (diagonal @ weights)[:, None, None]
        if self.share == 1:
            design = self._part(design)
            return np.array([design.gram(output * weights) for output in diagonal])
        blocks, at_once = [], math.ceil(CHUNK_CELLS / (self.share * design.dense.size))
        for outputs in np.split(diagonal, range(at_once, len(diagonal), at_once)):
            rows, drawn = self._sample(outputs, weights)
            cells = self._part(design.take(rows.ravel())).matrix().reshape(*rows.shape, -1)
            cells *= np.sqrt(drawn * np.take_along_axis(outputs, rows, 1)).astype(cells.dtype)[..., None]
            blocks.append(cells.mT @ cells)
        return np.concatenate(blocks)

    def _part(self, design: Design) -> Design:
        design = design.select(self.columns)
        return design.single() if self.single_precision else design

    def _sample(self, curvatures: Floats, weights: Floats) -> tuple[Integers, Floats]:
        """For each of [k, rows] curvatures, rows drawn in proportion, and weights that undo the bias."""
        curvatures = curvatures + 1e-100
        reach = np.cumsum(curvatures * weights, axis=1)
        points = scattered(math.ceil(self.share * len(weights)))
        rows = np.array([each[:-1].searchsorted(points * each[-1]) for each in reach])
        return rows, reach[:, -1:] / len(points) / np.take_along_axis(curvatures, rows, 1)


def best_gauge(
    problem: Problem, split: Split, penalty: Penalty, columns: Integers, allowance: float, effort: float
) -> Gauge:
    """The fullest that costs no more than `allowance` passes. `effort` multiplies the rows that it reads."""
    spec, terms, outputs, rows = problem.spec, problem.frame.terms, len(split.free), split.rows
    forgiving = spec.ridged and effort < 50 and penalty.l2[1:].min(initial=np.inf) >= _SINGLE_ROUNDING
    # Times are in nanoseconds, of which only the ratios matter. Folds share the reading of the rows.
    one_pass = 1e5 + rows * (
        terms * 0.7 / (spec.folds + 1) + outputs * (terms * 0.08 + len(spec.levels) + 12)
    )

    def gauge(whole: bool, columns: Integers) -> Gauge:
        matrices, size = (1, outputs * len(columns)) if whole else (outputs, len(columns))
        single = forgiving and size > 50
        one_row = matrices * size * (size * (0.01 if single else 0.02) + 3)
        per_pass = one_pass / one_row
        enough = max(min(max(2 * per_pass, 15 * size), 50 * size), 0.7 * per_pass, 2000 / matrices)
        share = share if (share := effort * enough / rows) < 0.7 else 1.0
        cost = (share * rows + size) / per_pass + 8 * rows * outputs / one_pass
        return Gauge(whole, columns, share, single, cost)

    if outputs * len(columns) <= largest_hessian(spec):
        matrix = gauge(True, columns)
        # An L1 penalty's zeros, or the lack of any optimum, are far easier to find with the whole matrix.
        if not spec.ridged or matrix.cost <= allowance:
            return matrix
    blocks = gauge(False, np.arange(1 + terms))
    return blocks if terms <= largest_block(spec) and blocks.cost <= allowance else gauge(False, np.arange(1))
