"""L-BFGS corrects a cheap preconditioner by what its recent steps have shown of the Hessian.

The preconditioner has each output's block of the Hessian for the leading columns, and the diagonal elsewhere.
"""

from collections import deque
from collections.abc import Iterable
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from models.arrays import Flags, Floats
from models.fitting.identifiability import shift_to_least_norm
from models.fitting.penalties import ColumnPenalty
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.cholesky import TINY, Inverse, damped_inverse
from models.fitting.solvers.evaluation import LossEvaluation
from models.fitting.solvers.hessian import HessianBlocks, HessianRequest, sample_share
from models.fitting.solvers.line_search import LineSearchMethod
from models.fitting.specification import Specification

Secant: TypeAlias = tuple[Floats, Floats, float]
"""A secant pair is a flat step and the change that it made in the gradient, with their product."""

MEMORY = 20
"""L-BFGS remembers this many steps."""
_FEWEST_STEPS = 3  # Before this, a partial preconditioner may make steps far too short.
_STALE_LOSS = 0.2  # A step that changes the loss by this share leaves earlier steps out of date.
_STALE_MOVE = 0.1  # The preconditioner is measured again once a weight has moved this far.
_COLUMNS_PER_PASS = 30  # A block of this many columns costs as much for each row as a pass does.
# A block needs so many rows for each column to be of use, and the blocks together read at least these rows.
_SAMPLE_ROWS_PER_COLUMN = 15
_FEWEST_SAMPLE_ROWS = 2000
_MOST_BLOCK_COLUMNS = 1000  # A wider block costs more than the passes that it saves.
_MOST_TERMS_PER_ROW = 2  # With more, solving with a block takes longer than a pass.
_MOST_BLOCK_CELLS = 10_000_000  # This bounds the memory of the blocks of all outputs and folds.
_MOST_COLUMNS_WITH_LEVELS = 150  # With more, the levels' part of a block costs more than it saves.
_MOST_HALVINGS = 30
_KEPT_DESCENT = 0.1  # A step that is cut off at zeros must keep this share of its descent.


def block_columns(spec: Specification, rows: int, terms: int) -> int:
    """The blocks cover all columns if those are few, or else the terms, or else only the intercept."""
    blocks = spec.family.outputs // spec.family.labels * (spec.folds + 1)
    width = 1 + terms + spec.sparse_columns
    if width <= _MOST_COLUMNS_WITH_LEVELS and blocks * width**2 <= _MOST_BLOCK_CELLS:
        return width
    most_terms = min(_MOST_BLOCK_COLUMNS, _MOST_TERMS_PER_ROW * rows)
    is_affordable = terms <= most_terms and blocks * terms**2 <= _MOST_BLOCK_CELLS
    return 1 + terms if is_affordable else 1


class Preconditioner:
    def __init__(self, subproblem: Subproblem, request: HessianRequest, measured: LossEvaluation, l2: Floats):
        blocks, (sums, squares) = measured.hessian
        self.subproblem = subproblem
        self.l2 = l2
        self.width = len(request.columns)
        self.blocks = [request.with_missed_columns(block, subproblem.mean_squares) for block in blocks]
        # A term outside the blocks is taken to lie in rows of average curvature.
        terms = sums[:, :1] * subproblem.mean_squares[: subproblem.first_sparse]
        self.diagonal = np.hstack((terms, squares[:, 1:])) + l2 + TINY
        # Sparse columns outside the blocks are centred, or all would be correlated with the intercept.
        means = np.hstack((np.zeros_like(terms), sums[:, 1:])) / self.diagonal[:, :1]
        self.means = means[:, self.width :] * subproblem.spec.fit_intercept
        self.moving = np.zeros(0, dtype=bool)
        self.inverses: list[Inverse] = []

    def solve(self, vector: Floats, moving: Flags) -> Floats:
        """The flat vector is divided by the preconditioner, over the entries that may move."""
        vector = vector.reshape(moving.shape)
        in_blocks = moving[:, : self.width]
        if not np.array_equal(in_blocks, self.moving):
            self.moving = in_blocks
            self.inverses = [
                damped_inverse(block[np.ix_(kept, kept)], self.l2[: self.width][kept])
                for block, kept in zip(self.blocks, in_blocks, strict=True)
            ]
        result = np.zeros(vector.shape)
        for output, kept in enumerate(in_blocks):
            result[output, : self.width][kept] = self.inverses[output](vector[output, : self.width][kept])
        rest = slice(self.width, None)
        if self.means.size:
            result[:, rest] = (vector[:, rest] - self.means * vector[:, :1]) / self.diagonal[:, rest]
            result *= moving
            result[:, 0] -= np.vecdot(self.means, result[:, rest])
        if self.subproblem.spec.is_ridge:  # The shifts that only the penalty sees are too flat to learn.
            shift_to_least_norm(self.subproblem, result)
        return result.ravel()


class Lbfgs(LineSearchMethod):
    name = "lbfgs"
    measured: LossEvaluation
    """The preconditioner was last measured here, `age` steps ago."""
    preconditioner: Preconditioner

    def __init__(self, problem: FitProblem, subproblem: Subproblem) -> None:
        super().__init__(problem, subproblem)
        columns = block_columns(problem.spec, subproblem.rows, subproblem.first_sparse - 1)
        outputs = len(subproblem.free)
        wanted_rows = max(_SAMPLE_ROWS_PER_COLUMN * columns, _FEWEST_SAMPLE_ROWS / outputs)
        self.request = HessianBlocks(np.arange(columns), sample_share(wanted_rows, subproblem.rows, outputs))
        self.covers_all = columns == subproblem.free.size
        self.steps = 0
        self.age = 0
        self.penalty: ColumnPenalty | None = None
        self.pairs: deque[Secant] = deque(maxlen=MEMORY)

    def first_hessian(self, theta: Floats) -> HessianRequest:
        return self.request

    def next_hessian(self, penalty: ColumnPenalty, step: Floats, is_slow: bool) -> HessianRequest | None:
        cost_in_passes = self.request.share * len(self.request.columns) / _COLUMNS_PER_PASS
        if self.problem.spec.family.constant_hessian or self.age < cost_in_passes:
            return None
        moved = np.abs(self.current.theta + step - self.measured.theta).max()
        return self.request if moved > _STALE_MOVE else None

    def may_stop(self, penalty: ColumnPenalty) -> bool:
        return self.covers_all or self.steps >= _FEWEST_STEPS

    def move_to(self, evaluation: LossEvaluation, request: HessianRequest | None) -> None:
        if self.penalty:
            if abs(evaluation.loss - self.current.loss) > _STALE_LOSS * self.current.loss:
                self.pairs.clear()
            step = evaluation.theta - self.current.theta
            change = evaluation.gradient - self.current.gradient + self.penalty.l2 * step
            self.pairs.append((step.ravel(), change.ravel(), float(np.vdot(step, change))))
        self.current = evaluation
        self.steps += 1
        self.age += 1
        if request:
            self.measured = evaluation
            self.age = 0

    def step(self, penalty: ColumnPenalty) -> Floats:
        if penalty is not self.penalty:
            self.pairs.clear()
            self.steps = 0
        if penalty is not self.penalty or self.age == 0:
            self.preconditioner = Preconditioner(self.subproblem, self.request, self.measured, penalty.l2)
        self.penalty = penalty
        gradient = penalty.subgradient(self.current.theta, self.current.gradient)
        if self.problem.spec.has_l1:
            return self._orthant_step(gradient, penalty.l1 > 0)
        return -self._two_loop(gradient, self.pairs, self.subproblem.free)

    def _orthant_step(self, gradient: Floats, is_penalised: Flags) -> Floats:
        """A weight that its own Newton step takes to 0 is sent there, and the others keep their signs."""
        theta = self.current.theta
        signs = np.where(theta == 0, -np.sign(gradient), np.sign(theta))
        keeps_sign = signs * (theta - gradient / self.preconditioner.diagonal) > 0
        moving = self.subproblem.free & (keeps_sign | ~is_penalised)
        masked = ((step * moving.ravel(), change * moving.ravel()) for step, change, _ in self.pairs)
        pairs = [(step, change, float(step @ change)) for step, change in masked]
        direction = -self._two_loop(gradient * moving, pairs, moving)
        for _ in range(_MOST_HALVINGS):
            step = np.where(is_penalised & ~(moving & (signs * (theta + direction) > 0)), -theta, direction)
            if np.vdot(gradient, step) <= _KEPT_DESCENT * np.vdot(gradient, direction):
                break
            direction /= 2
        return step

    def _two_loop(self, gradient: Floats, pairs: Iterable[Secant], moving: Flags) -> Floats:
        is_partial = len(self.request.columns) < gradient.shape[1]
        return two_loop(gradient, pairs, partial(self.preconditioner.solve, moving=moving), is_partial)


def two_loop(gradient: Floats, pairs: Iterable[Secant], precondition: Inverse, is_partial: bool) -> Floats:
    """The two-loop recursion divides the gradient by the estimate of the objective's Hessian."""
    pairs = [(step, change, curvature) for step, change, curvature in pairs if curvature > 0]
    vector = gradient.flatten()
    shares = []
    for step, change, curvature in reversed(pairs):
        shares.append(ddot(step, vector) / curvature)
        vector = daxpy(change, vector, a=-shares[-1])
    vector = precondition(vector)
    if pairs and is_partial:
        # A diagonal ignores correlations, so its size is wrong. The latest step corrects that.
        _, change, curvature = pairs[-1]
        vector *= curvature / (change @ precondition(change))
    for step, change, curvature in pairs:
        vector = daxpy(step, vector, a=shares.pop() - ddot(change, vector) / curvature)
    return vector.reshape(gradient.shape)
