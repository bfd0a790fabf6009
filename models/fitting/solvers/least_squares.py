"""Least squares is solved from moments. Once the rows are summed, no fold or penalty needs another pass."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from models.arrays import Floats
from models.fitting.collinearity import collinear_groups, collinear_terms
from models.fitting.data.moments import FoldMoments, Moments
from models.fitting.data.passes import TrainingData
from models.fitting.inference import Information
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.active_set import Gram, l1_path
from models.fitting.solvers.base import DirectSolver, Solution, Solved
from models.fitting.solvers.cholesky import PivotedCholesky, damped_inverse
from models.fitting.solvers.refinement import refine, remeasure_aliased

_ILL_CONDITIONED = 1e-8  # A Gram matrix keeps too few digits of a column with this share left unexplained.


class LeastSquares(DirectSolver):
    def __init__(self, problem: FitProblem, folds: FoldMoments, raw: TrainingData) -> None:
        super().__init__(problem)
        self.raw = raw
        self.fold_products = {fold: self._standardise(each) for fold, each in enumerate(folds) if each}

    def solve(self, strength: float, starts: Sequence[Floats] | None) -> Solved:
        problem = self.problem
        penalised = problem.spec.penalised
        full, *folds = problem.subproblems
        solutions = [only for (only,) in self.solve_path([strength], starts)]
        gram = self._products(full)
        collinear = (
            collinear_terms(problem, gram) if penalised else collinear_groups(gram, problem.free_columns)
        )
        if problem.spec.has_l1:
            return Solved(solutions, collinear)
        trusted_rank = self._trusted_factor(full, self._ridge(full, strength)).rank
        if penalised and trusted_rank == len(problem.free_columns):
            return Solved(solutions, collinear)
        solutions[0], information = self._refined(full, strength)
        if information.factor.rank > trusted_rank:  # The folds' own matrices will have lost those digits too.
            solutions[1:] = [self._refined(fold, strength)[0] for fold in folds]
        return Solved(solutions, collinear, [] if penalised else [information])

    def null_gradients(self) -> list[Floats]:
        full = self.problem.subproblems[0]
        return [-self._products(full)[-1:, :-1] * full.free / full.weight]

    def follow_path(
        self, strengths: Sequence[float], subproblem: Subproblem, start: Floats
    ) -> list[Solution]:
        free = subproblem.free[0]
        gram, linear = self._normal_equations(subproblem)
        unit = self.problem.spec.penalty.by_column(1.0, subproblem.units)
        lambdas = [self.problem.to_lambda(strength) for strength in strengths]
        thetas = np.zeros((len(strengths), len(free)))
        converged = [True] * len(strengths)
        if self.problem.spec.has_l1:
            thetas[:, free], converged = l1_path(
                Gram(gram), linear, unit.l1[free], unit.l2[free], lambdas, start[0, free]
            )
        elif len(strengths) > 1:  # Damping is quicker than pivoting, and exact enough to choose by.
            thetas[:, free] = [damped_inverse(gram, lambda_ * unit.l2[free])(linear) for lambda_ in lambdas]
        else:
            factor = PivotedCholesky.of(gram + np.diag(lambdas[0] * unit.l2[free]))
            thetas[0, free] = factor.least_norm(factor.solve(linear), subproblem.units[free])
        results = zip(thetas[:, None], self._held_out_losses(subproblem, thetas), converged, strict=True)
        return [Solution("least_squares", *each) for each in results]

    def _trusted_factor(self, subproblem: Subproblem, ridge: Floats) -> PivotedCholesky:
        gram, _ = self._normal_equations(subproblem)
        return PivotedCholesky.of(gram + np.diag(ridge), _ILL_CONDITIONED)

    def _ridge(self, subproblem: Subproblem, strength: float) -> Floats:
        return np.asarray(self.problem.penalty(subproblem, strength).l2[subproblem.free[0]])

    def _refined(self, subproblem: Subproblem, strength: float) -> tuple[Solution, Information]:
        free = subproblem.free[0]
        ridge = self._ridge(subproblem, strength)
        factor = self._trusted_factor(subproblem, ridge)
        theta = np.zeros(len(free))
        theta[free] = factor.solve(self._normal_equations(subproblem)[1])
        factor = remeasure_aliased(self.problem, subproblem, factor, ridge)
        theta[free] = factor.least_norm(theta[free], subproblem.units[free])
        standard = self.problem.standardisation
        theta, remainder, deviance = refine(self.raw, standard, subproblem, factor, ridge, theta)
        if ridge.any():
            # A ridge this weak is lost in rounding, but it shares weight among aliased columns by least norm.
            no_ridge = np.zeros_like(ridge)
            aliased = remeasure_aliased(
                self.problem, subproblem, self._trusted_factor(subproblem, no_ridge), no_ridge
            )
            for part in theta, remainder:
                part[free] = aliased.least_norm(part[free], subproblem.units[free])

        moments = self.problem.moments
        null_variance = moments.deviation[-1] ** 2 + (moments.mean[-1] - standard.target_centre) ** 2
        summed = PivotedCholesky(factor.upper * np.sqrt(subproblem.weight), factor.order)
        information = Information(summed, {"deviance": deviance}, moments.weight * null_variance)
        return Solution("least_squares", theta[None], 0.0, remainder=remainder[None]), information

    def _normal_equations(self, subproblem: Subproblem) -> tuple[Floats, Floats]:
        """These are ZᵀZ and Zᵀy for each unit of weight, over the free columns."""
        products = self._products(subproblem)
        free = np.flatnonzero(subproblem.free[0])
        return products[np.ix_(free, free)] / subproblem.weight, products[free, -1] / subproblem.weight

    def _held_out_losses(self, subproblem: Subproblem, thetas: Floats) -> list[float]:
        if subproblem.fold not in self.fold_products:
            return [0.0] * len(thetas)
        residuals = np.column_stack((subproblem.with_unseen_levels(thetas), -np.ones(len(thetas))))
        squares = np.vecdot(residuals @ self.fold_products[subproblem.fold], residuals)
        return list(np.maximum(squares, 0.0) / 2)

    def _products(self, subproblem: Subproblem) -> Floats:
        learns_from = self.problem.spec.learns_from
        used = (each for fold, each in self.fold_products.items() if learns_from(subproblem.fold, fold))
        return reduce(np.add, used)

    def _standardise(self, moments: Moments) -> Floats:
        """The result is [Z, y]ᵀ[Z, y] for the standardised columns."""
        standard = self.problem.standardisation
        products = moments.about(np.append(standard.centre, standard.target_centre)).second
        spread = np.append(standard.spread, 1.0)
        products /= spread
        products /= spread[:, None]
        return products
