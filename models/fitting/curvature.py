"""What Newton's method knows of the Hessian: the matrix itself, or an outline when that would be too large.

Each kind has a `gauge` that measures it during a pass, and turns a gradient into a step.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.fitting.design import Design
from models.fitting.factor import Factor
from models.fitting.losses import Loss
from models.fitting.objective import Point
from models.fitting.passes import scattered
from models.fitting.penalty import Penalty
from models.fitting.quadratic import Gram, minimise

Secants: TypeAlias = Sequence[tuple[Floats, Floats]]
"""Recent steps, each with the change in the loss's gradient that it brought."""


@dataclass(frozen=True)
class MatrixGauge:
    columns: Integers
    share: float
    """Of the rows. Gradients are always exact, so a sample costs iterations and never accuracy."""

    def __call__(self, loss: Loss, design: Design, curvatures: Floats, weights: Floats) -> tuple[Floats, ...]:
        if self.share < 1:
            rows, weights = _sample(loss.diagonal(curvatures).sum(axis=0), weights, self.share)
            design, curvatures = design.take(rows), curvatures[:, rows]
        return (loss.hessian(design.select(self.columns), curvatures, weights),)


@dataclass(frozen=True)
class OutlineGauge:
    head: int
    share: float

    def __call__(self, loss: Loss, design: Design, curvatures: Floats, weights: Floats) -> tuple[Floats, ...]:
        diagonal, head = loss.diagonal(curvatures), design.select(np.arange(self.head))
        samples = (_sample(output, weights, self.share) for output in diagonal)
        blocks = [head.take(rows).gram(diagonal[k, rows] * drawn) for k, (rows, drawn) in enumerate(samples)]
        return np.array(blocks), design.sums(diagonal * weights), design.squares(diagonal * weights)


class Matrix:
    """The Hessian over some columns: all of them, or under an L1 penalty those that may be of use."""

    patience = 1
    """How many slow steps to take before measuring again."""

    def __init__(self, columns: Integers, hessian: Floats, free: Flags, penalty: Penalty) -> None:
        self.cells = np.zeros_like(free)
        self.cells[:, columns] = free[:, columns]
        inside = free[:, columns].ravel()
        self.hessian = hessian if inside.all() else hessian[np.ix_(inside, inside)]
        columns = self.cells.nonzero()[1]
        self.l1, self.l2 = penalty.l1[columns], penalty.l2[columns]
        self.factor = None if self.l1.any() else Factor.of(self.hessian + np.diag(self.l2))
        self.lost_rank = len(self.hessian) - self.factor.rank if self.factor else 0

    def step(self, point: Point, secants: Secants) -> Floats:
        step = np.zeros_like(point.theta)
        theta, gradient = point.theta[self.cells], point.gradient[self.cells]
        if self.factor:
            pairs = [(s[self.cells], y[self.cells] + self.l2 * s[self.cells]) for s, y in secants]
            step[self.cells] = -_corrected(self.factor.solve, pairs, gradient + self.l2 * theta)
        else:
            hessian = _updated(self.hessian, [(s[self.cells], y[self.cells]) for s, y in secants])
            target, _ = minimise(Gram(hessian), hessian @ theta - gradient, self.l1, self.l2, theta)
            step[self.cells] = target - theta
        return step


class Outline:
    """Each output's block for the first few columns, and the diagonal elsewhere. Secants supply the rest."""

    patience = 10
    lost_rank = 0

    def __init__(
        self, measured: Sequence[Floats], free: Flags, penalty: Penalty, levels: tuple[int, ...]
    ) -> None:
        self.blocks, sums, squares = measured
        self.cells, self.penalty, self.head = free, penalty, self.blocks.shape[1]
        self.diagonal = np.maximum(squares + penalty.l2, 1e-30)
        self.means = sums[:, self.head :] / self.diagonal[:, :1] * free[:, :1]
        self.ridged = penalty.l2.any() and not penalty.l1.any()
        self.levels = np.array(levels if free[:, 0].any() else (), dtype=int)
        self.factors: dict[int, tuple[Flags, Factor]] = {}

    def step(self, point: Point, secants: Secants) -> Floats:
        theta, l1 = point.theta, self.penalty.l1
        slope = self.penalty.slope(theta, point.gradient)
        # Under an L1 penalty a weight about to reach 0 is sent there, and the others keep their signs.
        signs = np.where(theta == 0, -np.sign(slope), np.sign(theta))
        moving = self.cells & ((l1 == 0) | (signs * (theta - slope / self.diagonal) > 0))
        pairs = [(s * moving, (y + self.penalty.l2 * s) * moving) for s, y in secants]
        direction = -_corrected(lambda vector: self._solve(vector, moving), pairs, slope * moving)
        for _ in range(30):
            zeroed = (l1 > 0) & ~(moving & (signs * (theta + direction) > 0))
            step = np.where(zeroed, -theta, direction)
            if np.vdot(slope, step) <= 0.1 * np.vdot(slope, direction):
                break
            direction = direction / 2
        return step

    def _solve(self, vector: Floats, moving: Flags) -> Floats:
        head, solution = self.head, np.empty_like(vector)
        solution[:, head:] = (vector[:, head:] - self.means * vector[:, :1]) / self.diagonal[:, head:]
        solution[:, head:] *= moving[:, head:]
        for output, used in enumerate(moving[:, :head]):
            solution[output, :head] = self._factor(output, used).solve(vector[output, :head])
        solution[:, 0] -= np.vecdot(self.means, solution[:, head:])
        return self._balanced(solution) if self.ridged else solution

    def _factor(self, output: int, used: Flags) -> Factor:
        if output not in self.factors or (self.factors[output][0] != used).any():
            block, exact = self.blocks[output], self.diagonal[output, : self.head]
            raised = np.maximum(self.penalty.l2[: self.head], 0.5 * exact - block.diagonal()) + 1e-8 * exact
            self.factors[output] = used, Factor.of((block + np.diag(raised)) * np.outer(used, used))
        return self.factors[output][1]

    def _balanced(self, step: Floats) -> Floats:
        """Shifting all levels of a category, or all classes, moves only the penalty: least at a sum of 0."""
        if len(self.levels):
            levels, free = step[:, -self.levels.sum() :], self.cells[:, -self.levels.sum() :]
            firsts = np.cumsum(self.levels) - self.levels
            counts = np.maximum(np.add.reduceat(free, firsts, axis=1), 1)
            means = np.add.reduceat(levels, firsts, axis=1) / counts
            levels -= np.repeat(means, self.levels, axis=1) * free
            step[:, 0] += means.sum(axis=1)
        if len(step) > 1:
            step -= self.cells * step.sum(axis=0) / np.maximum(self.cells.sum(axis=0), 1)
        return step


def filled_in(hessian: Floats, squares: Floats) -> Floats:
    """A sampled Hessian in which no column is lost. `squares` are the columns' mean squares over all rows.

    A rare column that the sample missed gets the curvature that it would have in average rows.
    """
    diagonal = hessian.diagonal().reshape(-1, len(squares))
    expected = diagonal[:, :1] * squares
    return hessian + np.diag((expected * np.where(diagonal < 0.01 * expected, 1.0, 1e-8)).ravel())


def _sample(curvatures: Floats, weights: Floats, share: float) -> tuple[Integers, Floats]:
    """Rows drawn in proportion to their part in the Hessian, with weights that keep it unbiased."""
    reach = np.cumsum(curvatures * weights)
    count = int(np.ceil(share * len(reach)))
    if share >= 1 or not 1e-100 < reach[-1] < np.inf:
        return np.arange(len(reach)), weights
    rows = np.searchsorted(reach, scattered(count) * reach[-1])
    return rows, reach[-1] / count / curvatures[rows]


def _corrected(solve: Callable[[Floats], Floats], secants: Secants, vector: Floats) -> Floats:
    """H⁻¹v, with `solve` for H⁻¹ corrected to agree with the secants: the two loops of L-BFGS."""
    usable = [(s, y, size) for s, y in secants if (size := np.vdot(s, y)) > 0]
    shares = []
    for s, y, size in reversed(usable):
        shares.append(np.vdot(s, vector) / size)
        vector = vector - shares[-1] * y
    solution = solve(vector)
    for s, y, size in usable:
        solution += (shares.pop() - np.vdot(y, solution) / size) * s
    return solution


def _updated(hessian: Floats, secants: Secants) -> Floats:
    """The same correction, made to the matrix itself."""
    for s, y in secants:
        expected = hessian @ s
        if s @ y > 0.1 * (s @ expected) > 1e-10 * (s * s) @ hessian.diagonal():
            hessian = hessian + np.outer(y, y / (s @ y)) - np.outer(expected, expected / (s @ expected))
    return hessian
