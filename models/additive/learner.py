"""A learner fits one subproblem. It takes turns at learning the variances and the weights under them."""

from collections import deque
from dataclasses import replace

import numpy as np

from models.additive.curvature import Curvature, PenalisedHessian
from models.additive.dispersion import of_classes, of_numbers
from models.additive.prior import Prior
from models.additive.variances import BY_ROLE, VarianceModel
from models.arrays import Flags, Floats
from models.fitting.penalties import ColumnPenalty
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.cholesky import TINY
from models.fitting.solvers.evaluation import Evaluating, EvaluationPoint, LossEvaluation
from models.fitting.solvers.lbfgs import Secant, two_loop
from models.fitting.solvers.line_search import backtrack
from models.fitting.solvers.signs import MOST_PIVOTS, Pivoting

_MEMORY = 10
"""L-BFGS remembers this many steps. Its preconditioner is good, and a text's weights take much memory."""
_MOST_ITERATIONS = 500
_MOST_ROUNDS = 6
"""After this many rounds the variances change the predictions little, even if they have not settled."""
_UPDATES_PER_ROUND = 2
"""The variances are updated this often on one quadratic approximation of the loss, which takes no pass."""
_STALE_LOSS = 0.1
"""The curvature is measured again once the loss has changed by this share."""
_SETTLED = 0.1
"""The variances have settled once they change by this share, on average over the degrees of freedom."""
_EXACTING_ROWS = 10_000
"""The tolerances are for each so many rows, as more digits would cost a large table many passes."""
_ROUGH = 0.5
"""Between updates of the variances, the log-likelihood need only be this near its best."""


class Learner:
    current: LossEvaluation
    """This is the loss at the current coordinates. Its `theta` and `gradient` are by coordinate."""
    curvature: Curvature
    penalty: ColumnPenalty
    hessian: PenalisedHessian

    def __init__(self, problem: FitProblem, subproblem: Subproblem, prior: Prior):
        self.problem = problem
        self.subproblem = subproblem
        self.prior = prior
        shares = problem.moments.mean[:-1].copy()
        shares[: subproblem.first_sparse] = 1.0
        self.variances = VarianceModel(prior, problem.score_scale, subproblem.rows * prior.support(shares))
        self.factors = self.variances.start()
        self.history: list[float] = []
        self.degrees_of_freedom = 0.0
        self.measured_loss = np.inf
        """The loss was this where the curvature was measured."""
        self._free: Flags = (subproblem.free @ abs(prior.mixing)) > 0
        signs = prior.by_coordinate([group.sign for group in prior.groups])
        self.pivoting = Pivoting(signs * self._free, problem.score_scale)

    @property
    def theta(self) -> Floats:
        return self._to_theta(self.current.theta)

    def for_fold(self, fold: Subproblem) -> "Learner":
        """A fold borrows the curvature of all rows, which hardly depends on which row had which outcome."""
        learner = Learner(self.problem, fold, self.prior)
        # Only the roles' factors are kept. So many weights share each that no one row can sway it.
        learner.factors[BY_ROLE] = self.factors[BY_ROLE]
        learner.curvature = self.curvature
        learner.measured_loss = self.measured_loss
        learner.degrees_of_freedom = self.degrees_of_freedom
        learner.pivoting.held = self.pivoting.held
        return learner

    def start(self, coordinates: Floats) -> Evaluating[None]:
        """The coordinates are measured from the null model."""
        self.current = yield from self._evaluate(coordinates * self._free)

    def learn(self) -> Evaluating[None]:
        """Each round updates the variances, and then fits the weights roughly."""
        for _ in range(_MOST_ROUNDS):
            if self._is_curvature_stale():
                self._measure_curvature()
            dispersion = self.dispersion
            change = self.update_variances()
            yield from self._descend(_ROUGH)
            if change < _SETTLED and abs(self.dispersion - dispersion) < _SETTLED * dispersion:
                return

    def adopt(self, penalty: ColumnPenalty, degrees_of_freedom: float) -> None:
        """This takes the place of `learn` where the same terms have been fitted already."""
        self._measure_curvature()
        self.penalty = penalty
        self.degrees_of_freedom = degrees_of_freedom
        self.pivoting.held = (self.pivoting.signs != 0) & (self.current.theta == 0)
        self._decompose()

    def converge(self, tolerance: float) -> Evaluating[bool]:
        """The weights are fitted until the log-likelihood is within `tolerance` of its best, if it can be."""
        self.history.clear()
        self.pivoting.start_again()
        for _ in range(MOST_PIVOTS):
            converged = yield from self._descend(tolerance)
            gradient = self.penalty.subgradient(self.current.theta, self.current.gradient)
            if not self.pivoting.exchange(self.current.theta, gradient):
                return converged
            self._decompose()
        self.current = yield from self._evaluate(self.pivoting.feasible(self.current.theta))
        return False

    @property
    def dispersion(self) -> float:
        """Weights that average under 1 cannot be counts of rows, so their unit is taken out."""
        moments = self.problem.moments
        unit = min(moments.weight / moments.rows, 1.0)
        if self.problem.spec.family.classes:
            return unit * of_classes(self.problem, self.subproblem)
        in_sample = self.curvature.dispersion * self.current.loss / (self.measured_loss + TINY)
        rows = self.curvature.rows.item() * self.subproblem.weight / moments.rows / unit
        return unit * of_numbers(self.problem, in_sample, self.degrees_of_freedom / rows)

    def _measure_curvature(self) -> None:
        self.curvature = Curvature.at(self.problem, self.subproblem, self.prior, self.theta)
        self.measured_loss = self.current.loss

    def _is_curvature_stale(self) -> bool:
        if self.problem.spec.family.constant_hessian:
            return bool(np.isinf(self.measured_loss))
        return not abs(self.current.loss - self.measured_loss) <= _STALE_LOSS * self.current.loss

    def update_variances(self, updates: int = _UPDATES_PER_ROUND) -> float:
        """The result says how much the variances changed."""
        before = self.factors
        self.pivoting.start_again()
        for _ in range(updates):
            self._set_penalty()
            self._decompose()
            coordinates, gradient = self._quadratic_optimum()
            freedom = self.hessian.degrees_of_freedom()
            # Adding one number to every class's weight changes nothing, so one class has no freedom.
            freedom[:, : self.prior.core_size] *= 1 - self.problem.spec.family.coupled_outputs / len(freedom)
            squares = (self.pivoting.feasible(coordinates) ** 2).sum(axis=0)
            self.factors = self.variances.updated(self.factors, squares, freedom.sum(axis=0))
            self.degrees_of_freedom = float(freedom.sum())
            has_exchanged = self.pivoting.exchange(coordinates, gradient)
        self._set_penalty()  # The last Hessian can still guide the steps, if it has the same coordinates.
        if has_exchanged:
            self._decompose()
        changes = np.abs(np.log(self.factors / before).sum(axis=0))
        return float(freedom.sum(axis=0) @ changes / (self.degrees_of_freedom + 1))

    def _set_penalty(self) -> None:
        l2 = self.variances.precisions(self.factors) * self.dispersion / self.subproblem.weight
        self.penalty = ColumnPenalty(np.zeros_like(l2), l2)

    def _decompose(self) -> None:
        self.hessian = PenalisedHessian(self.curvature, self.penalty.l2, self._free & ~self.pivoting.held)

    def _quadratic_optimum(self) -> tuple[Floats, Floats]:
        """The results are the coordinates and the objective's gradient there."""

        def gradient_at(coordinates: Floats) -> Floats:
            change = self.curvature.times(coordinates - self.current.theta)
            return self.penalty.subgradient(coordinates, self.current.gradient + change)

        start = self.current.theta * ~self.pivoting.held
        optimum = start - self.hessian.solve(gradient_at(start))
        return optimum, gradient_at(optimum)

    def _descend(self, tolerance: float) -> Evaluating[bool]:
        """This is L-BFGS, which corrects the curvature for being stale, shared or diagonal."""
        penalty = self.penalty
        if self.current.theta[self.pivoting.held].any():
            self.current = yield from self._evaluate(self.current.theta * ~self.pivoting.held)
        slack = max(self.subproblem.rows / _EXACTING_ROWS, 1.0)
        pairs: deque[Secant] = deque(maxlen=_MEMORY)
        is_partial = self.curvature.diagonal.size > 0
        gradient = penalty.subgradient(self.current.theta, self.current.gradient)
        for _ in range(self.problem.spec.max_iter or _MOST_ITERATIONS):
            step = -two_loop(gradient, pairs, lambda vector: self.hessian.solve(vector).ravel(), is_partial)
            decrease = -float(np.vdot(gradient, step))
            objective = self.current.loss + penalty.value(self.current.theta)
            self.history.append(objective)
            if decrease * self.subproblem.weight <= tolerance * self.dispersion * slack:
                return True
            found = yield from backtrack(
                self._evaluate, self.current, penalty, step, decrease, self.problem.score_scale
            )
            if found is None:
                break
            moved = found.theta - self.current.theta
            change = penalty.subgradient(found.theta, found.gradient) - gradient
            pairs.append((moved.ravel(), change.ravel(), float(np.vdot(moved, change))))
            gradient = gradient + change
            self.current = found
        return False

    def _to_theta(self, coordinates: Floats) -> Floats:
        return np.asarray(self.subproblem.null_theta + (self.prior.mixing @ coordinates.T).T)

    def _evaluate(self, coordinates: Floats) -> Evaluating[LossEvaluation]:
        found = yield EvaluationPoint(self.subproblem, self._to_theta(coordinates))
        return replace(found, theta=coordinates, gradient=found.gradient @ self.prior.mixing)
