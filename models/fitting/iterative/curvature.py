"""What Newton's method knows of the Hessian: the matrix itself, or an outline when that would cost too much.

Each turns a gradient into a step, and says how far the optimum seems to be.
"""

from functools import partial

import numpy as np

from models.arrays import Flags, Floats
from models.fitting.algebra.active_set import Gram, minimise
from models.fitting.algebra.cholesky import Factor, Inverse, damped_inverse
from models.fitting.iterative.gauge import Gauge
from models.fitting.iterative.secants import Secants
from models.fitting.objective.evaluation import Point
from models.fitting.objective.penalty import Penalty
from models.fitting.objective.problem import Split
from models.fitting.objective.ties import balance


class Matrix:
    """The Hessian over some columns: all of them, or under an L1 penalty those that may be of use."""

    inverse: Inverse | None = None
    lost_rank = 0

    def __init__(self, gauge: Gauge, measured: Point, split: Split, penalty: Penalty) -> None:
        self.theta, self.penalty, self.cells = measured.theta, penalty, np.zeros(split.free.shape, dtype=bool)
        self.cells[:, gauge.columns] = inside = split.free[:, gauge.columns]
        self.hessian = _restricted(_filled_in(measured.curvature[0], gauge, split), inside.ravel())
        columns = self.cells.nonzero()[1]
        self.l1, self.l2 = penalty.l1[columns], penalty.l2[columns]
        if len(inside) > 1 and (self.l1.any() or self.l2.any()):  # Shifting all intercepts is never of use.
            self.hessian = self.hessian + np.outer(columns == 0, columns == 0) * self.hessian[:1, :1]
        if self.l2.any() and not self.l1.any():
            self.inverse = damped_inverse(self.hessian, self.l2)
        elif not self.l1.any():
            factor = Factor.of(self.hessian)
            self.inverse, self.lost_rank = factor.solve, len(columns) - factor.rank

    def step(self, point: Point, secants: Secants) -> tuple[Floats, float]:
        step = np.zeros(point.theta.shape)
        theta, gradient = point.theta[self.cells], point.gradient[self.cells]
        if self.inverse:
            step[self.cells] = -secants.solve(self.inverse, gradient + self.l2 * theta, self.cells, self.l2)
        else:
            hessian = secants.updated(self.hessian, self.cells)
            target, _ = minimise(Gram(hessian), hessian @ theta - gradient, self.l1, self.l2, theta)
            step[self.cells] = target - theta
        return step, float(np.abs(step).max())


class Outline:
    """Each output's block for the first few columns, and the diagonal elsewhere. Secants supply the rest."""

    lost_rank = 0

    def __init__(self, gauge: Gauge, measured: Point, split: Split, penalty: Penalty) -> None:
        (blocks, sums), free = measured.curvature, split.free
        self.theta, self.penalty, self.cells, self.head = measured.theta, penalty, free, len(gauge.columns)
        self.blocks = [_filled_in(block, gauge, split) for block in blocks]
        # A level's square is its sum. A dense term is taken to lie in rows of average curvature.
        squares = np.hstack((sums[:, :1] * split.squares[: split.head], sums[:, split.head :]))
        self.diagonal = np.maximum(squares + penalty.l2, 1e-30)
        self.means = sums[:, self.head :] / self.diagonal[:, :1] * free[:, 0].any()
        self.ridged = penalty.l2.any() and not penalty.l1.any()
        self.split = split
        self.inverses: dict[int, tuple[Flags, Inverse]] = {}
        self.reference = np.zeros_like(free)
        """The cells of a class that is held at 0. It too takes a step, which the others then take back."""
        if not (penalty.l1.any() or self.ridged):
            self.reference[~free.any(axis=1)] = free.any(axis=0)
            self.reference &= squares > 1e-6 * squares.sum(axis=0)

    def step(self, point: Point, secants: Secants) -> tuple[Floats, float]:
        theta, kinked = point.theta, self.penalty.l1 > 0
        slope = self.penalty.slope(theta, point.gradient)
        alone = slope / self.diagonal * self.cells  # Each weight's own Newton step.
        # Under an L1 penalty a weight about to reach 0 is sent there, and the others keep their signs.
        signs = np.where(theta == 0, -np.sign(slope), np.sign(theta))
        moving = self.cells & (~kinked | (signs * (theta - alone) > 0))
        direction, ridge = np.zeros(theta.shape), np.broadcast_to(self.penalty.l2, theta.shape)[moving]
        direction[moving] = -secants.solve(
            partial(self._solve, moving), slope[moving], moving, ridge, rescale=True
        )
        for _ in range(30):
            step = np.where(kinked & ~(moving & (signs * (theta + direction) > 0)), -theta, direction)
            if np.vdot(slope, step) <= 0.1 * np.vdot(slope, direction):
                break
            direction /= 2
        return step, float(max(np.abs(step).max(), 0.1 * np.abs(alone).max()))

    def _solve(self, moving: Flags, values: Floats) -> Floats:
        head, used, (vector, step) = self.head, moving | self.reference, np.zeros((2, *moving.shape))
        vector[moving] = values
        vector -= self.reference * vector.sum(axis=0)
        tail = vector[:, head:] - self.means * vector[:, :1]
        step[:, head:] = tail / self.diagonal[:, head:] * used[:, head:]
        for output, inside in enumerate(used[:, :head]):
            step[output, :head][inside] = self._inverse(output, inside)(vector[output, :head][inside])
        step[:, 0] -= np.vecdot(self.means, step[:, head:])
        if self.ridged:  # The shifts that only the penalty sees are too flat for secants to learn.
            balance(self.split, step)
        step -= (step * self.reference).sum(axis=0)
        return np.asarray(step[moving])

    def _inverse(self, output: int, inside: Flags) -> Inverse:
        if output not in self.inverses or (self.inverses[output][0] != inside).any():
            ridge = (self.penalty.l2 + 1e-8 * self.diagonal[output])[: self.head][inside]
            self.inverses[output] = inside, damped_inverse(_restricted(self.blocks[output], inside), ridge)
        return self.inverses[output][1]


def _restricted(matrix: Floats, inside: Flags) -> Floats:
    return matrix if inside.all() else matrix[np.ix_(inside, inside)]


def _filled_in(hessian: Floats, gauge: Gauge, split: Split) -> Floats:
    """A rare column that a sample missed gets the curvature that it would have in average rows."""
    if gauge.share == 1:
        return hessian
    diagonal, filled = hessian.diagonal().reshape(-1, len(gauge.columns)), hessian.copy()
    expected = diagonal[:, :1] * split.squares[gauge.columns]
    np.fill_diagonal(filled, diagonal + expected * np.where(diagonal < 0.01 * expected, 1.0, 1e-8))
    return filled
