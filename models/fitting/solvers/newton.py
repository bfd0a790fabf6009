"""Newton's method writes the Hessian out. Under an L1 penalty, the active-set method finds each step."""

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.fitting.penalties import ColumnPenalty
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.active_set import Gram, minimise_l1
from models.fitting.solvers.cholesky import PivotedCholesky, damped_inverse
from models.fitting.solvers.evaluation import LossEvaluation
from models.fitting.solvers.hessian import FullHessian, HessianRequest, sample_share
from models.fitting.solvers.line_search import LineSearchMethod
from models.fitting.specification import Specification
from models.fitting.standardisation import LARGE_OFFSET

_SAMPLE_ROWS_PER_WEIGHT = 600  # With this many, each step gains over one digit.
_FEWEST_SAMPLE_ROWS = 10_000
_SAMPLE_GROWTH = 2  # The sample grows by this factor after each slow step, until the Hessian is exact.
# A Hessian that is sampled, or has more than so many weights, is kept over steps too short to change it much.
_COSTLY_SIZE = 150
_STALE_STEP = 0.1
# Under L1 the Hessian covers only a working set: a multiple of the columns in use, and some to spare. Only
# columns whose gradient has nearly reached their penalty are admitted.
_WORKING_SET_GROWTH = 1.5
_WORKING_SET_SPARE = 100
_NEARLY_ENTERING = 0.8
_ENTERING = 1 + 1e-8


class HessianTooLarge(Exception):
    """The working set has outgrown Newton's method."""


def largest_hessian(spec: Specification) -> int:
    """Newton's method takes on this many weights. Each fold holds a Hessian, and L1 gains most from one."""
    return 2000 if spec.has_l1 and not spec.folds else 1000


class Newton(LineSearchMethod):
    name = "newton"
    request: HessianRequest
    hessian: Floats
    covered: Flags
    """The Hessian covers these entries of θ."""

    def __init__(self, problem: FitProblem, subproblem: Subproblem) -> None:
        super().__init__(problem, subproblem)
        self.sample_factor = 1.0
        self.basis = offset_basis(problem)

    def first_hessian(self, theta: Floats) -> HessianRequest:
        if self.problem.spec.has_l1 and theta.size > _COSTLY_SIZE:
            # No gradient is known yet to choose other columns by.
            return self._request(np.union1d(0, np.flatnonzero(theta.any(axis=0))))
        return self._request(np.arange(theta.shape[1]))

    def next_hessian(self, penalty: ColumnPenalty, step: Floats, is_slow: bool) -> HessianRequest | None:
        is_complete = self.may_stop(penalty)
        is_costly = self.request.share < 1 or len(self.hessian) > _COSTLY_SIZE
        is_stale = np.abs(step).max() > _STALE_STEP * self.problem.score_scale
        if is_costly and is_complete and not (is_stale or is_slow):
            return None
        if is_slow and is_complete:
            self.sample_factor *= _SAMPLE_GROWTH
        return self._request(
            self._working_set(penalty, step) if self.problem.spec.has_l1 else self.request.columns
        )

    def move_to(self, evaluation: LossEvaluation, request: HessianRequest | None) -> None:
        if request is None and self.request.share < 1:
            self._update_hessian(evaluation)
        self.current = evaluation
        if request is None:
            return
        self.request = request
        free = self.subproblem.free[:, request.columns]
        self.covered = np.zeros_like(self.subproblem.free)
        self.covered[:, request.columns] = free
        hessian = request.with_missed_columns(evaluation.hessian[0], self.subproblem.mean_squares)
        self.hessian = hessian if free.all() else hessian[np.ix_(free.ravel(), free.ravel())]
        if self.problem.spec.family.coupled_outputs and self.problem.spec.penalised:
            # Nothing else resists a shift of all the intercepts, which would leave the Hessian singular.
            is_intercept = self.covered.nonzero()[1] == 0
            self.hessian = self.hessian + np.outer(is_intercept, is_intercept) * self.hessian[:1, :1]

    def step(self, penalty: ColumnPenalty) -> Floats:
        columns = self.covered.nonzero()[1]
        theta = self.current.theta[self.covered]
        gradient = self.current.gradient[self.covered]
        l2 = penalty.l2[columns]
        step = np.zeros(self.covered.shape)
        if self.problem.spec.has_l1:
            linear = self.hessian @ theta - gradient
            minimum, _ = minimise_l1(Gram(self.hessian), linear, penalty.l1[columns], l2, theta)
            step[self.covered] = minimum - theta
        elif self.basis is not None:
            basis = self._basis_of_covered(self.basis)
            factor = PivotedCholesky.of(self.hessian + (basis.T * l2) @ basis)
            step[self.covered] = -basis @ factor.solve((gradient + l2 * theta) @ basis)
        elif l2.any():
            step[self.covered] = -damped_inverse(self.hessian, l2)(gradient + l2 * theta)
        else:
            step[self.covered] = -PivotedCholesky.of(self.hessian).solve(gradient)
        return step

    def may_stop(self, penalty: ColumnPenalty) -> bool:
        """No column outside the working set may be ready to enter it."""
        return not ((np.abs(self.current.gradient) > _ENTERING * penalty.l1) & ~self.covered).any()

    def _update_hessian(self, evaluation: LossEvaluation) -> None:
        """The BFGS update corrects a sampled Hessian by the exact change in the gradient along a step."""
        step = (evaluation.theta - self.current.theta)[self.covered]
        change = (evaluation.gradient - self.current.gradient)[self.covered]
        expected = self.hessian @ step
        if step @ change > 0 and step @ expected > 0:
            self.hessian += np.outer(change, change / (step @ change))
            self.hessian -= np.outer(expected, expected / (step @ expected))

    def _working_set(self, penalty: ColumnPenalty, step: Floats) -> Integers:
        nearness = np.abs(self.current.gradient).max(axis=0) / np.where(penalty.l1 > 0, penalty.l1, 1.0)
        nearness[self.current.theta.any(axis=0) | step.any(axis=0)] = np.inf
        nearness[0] = np.inf
        most = int(_WORKING_SET_GROWTH * np.isinf(nearness).sum()) + _WORKING_SET_SPARE
        count = min(most, int((nearness > _NEARLY_ENTERING).sum()))
        return np.sort(np.argpartition(-nearness, count - 1)[:count])

    def _request(self, columns: Integers) -> HessianRequest:
        size = len(self.subproblem.free) * len(columns)
        if size > largest_hessian(self.problem.spec):
            raise HessianTooLarge
        wanted_rows = self.sample_factor * max(_SAMPLE_ROWS_PER_WEIGHT * size, _FEWEST_SAMPLE_ROWS)
        share = sample_share(wanted_rows, self.subproblem.rows) if self.basis is None else 1.0
        return FullHessian(columns, share, self.basis)

    def _basis_of_covered(self, basis_of_terms: Floats) -> Floats:
        outputs, width = self.covered.shape
        dense = self.problem.standardisation.dense
        basis = np.eye(width)
        basis[dense, dense] = basis_of_terms
        covered = self.covered.ravel()
        return np.asarray(np.kron(np.eye(outputs), basis)[np.ix_(covered, covered)])


def offset_basis(problem: FitProblem) -> Floats | None:
    """Without an intercept, terms far from 0 are so nearly parallel that their Hessian has no digits left.

    In this [terms, terms] basis the most nearly constant term stands in for the intercept, and centres the
    others. An L1 penalty allows no change of basis.
    """
    if problem.spec.fit_intercept or problem.spec.has_l1:
        return None
    standard = problem.standardisation
    means = (problem.moments.mean[:-1] / standard.spread)[standard.dense]
    deviations = (problem.moments.deviation[:-1] / standard.spread)[standard.dense]
    offsets = np.abs(means) / (deviations + np.finfo(float).eps)
    if offsets.max(initial=0.0) < LARGE_OFFSET:
        return None
    pivot = offsets.argmax()
    basis = np.eye(len(means))
    basis[pivot] = -means / means[pivot]
    basis[pivot, pivot] = 1.0
    return basis
