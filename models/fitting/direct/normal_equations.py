"""The squared loss in closed form. Once the rows are summed, no fold or penalty needs another pass."""

from collections.abc import Sequence
from functools import reduce
from itertools import compress

import numpy as np

from models.arrays import Floats
from models.fitting.algebra.active_set import Gram, sparse_path
from models.fitting.algebra.cholesky import Factor, damped_inverse
from models.fitting.direct.refinement import DOUBTFUL, refine, sharpened
from models.fitting.method import Direct, Outcome
from models.fitting.objective.frame import Frame
from models.fitting.objective.penalty import Penalty, rate_of
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.reporting.diagnosis import collinear_groups, collinear_terms
from models.fitting.reporting.inference import Evidence
from models.fitting.rows.moments import Moments, Survey
from models.fitting.rows.passes import NO_FOLD, Rows


class NormalEquations(Direct):
    def __init__(self, problem: Problem, survey: Survey, raw: Rows) -> None:
        self.problem, self.raw = problem, raw
        self.folds = [None if fold is None else _products(problem.frame, fold) for fold in survey.folds]

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem, spec, whole = self.problem, self.problem.spec, self.problem.splits[0]
        solutions = self.solve(strength, starts)
        gram, columns = self._products(whole), np.flatnonzero(whole.free[0])
        collinear = (
            collinear_terms(problem, gram)
            if spec.penalised
            else collinear_groups(gram[np.ix_(columns, columns)], columns)
        )
        if spec.sparse:
            return Outcome(solutions, collinear)
        rank, size = self._doubtful(whole, strength)[0].rank, len(columns)
        if spec.penalised and rank == size:
            return Outcome(solutions, collinear)
        solutions[0], evidence = self._refined(whole, strength)
        if evidence.information.rank > rank:  # The folds' own matrices will have lost those digits too.
            solutions[1:] = [self._refined(split, strength)[0] for split in problem.splits[1:]]
        return Outcome(solutions, collinear, [] if spec.penalised else [evidence])

    def null_gradients(self) -> list[Floats]:
        whole = self.problem.splits[0]
        return [-self._products(whole)[-1:, :-1] * whole.free / whole.weight]

    def walk(self, strengths: Sequence[float], split: Split, start: Floats) -> list[Solution]:
        free, (gram, linear), (l1, l2) = split.free[0], self._equations(split), self._penalty(split, 1.0)
        thetas, reached = np.zeros((len(strengths), len(free))), [True] * len(strengths)
        if l1.any():
            thetas[:, free], reached = sparse_path(Gram(gram), linear, l1, l2, strengths, start[0, free])
        elif len(strengths) > 1:  # Quicker, and exact enough to choose by.
            thetas[:, free] = [damped_inverse(gram, strength * l2)(linear) for strength in strengths]
        else:
            factor = Factor.of(gram + np.diag(strengths[0] * l2))
            thetas[0, free] = factor.least_norm(factor.solve(linear), split.units[free])
        losses = self._held_losses(split, thetas)
        return [Solution(*each) for each in zip(thetas[:, None], losses, reached, strict=True)]

    def _doubtful(self, split: Split, strength: float) -> tuple[Factor, Floats, Floats]:
        gram, linear = self._equations(split)
        ridge = self._penalty(split, strength)[1]
        return Factor.of(gram + np.diag(ridge), DOUBTFUL), ridge, linear

    def _refined(self, split: Split, strength: float) -> tuple[Solution, Evidence]:
        factor, ridge, linear = self._doubtful(split, strength)
        free, theta = split.free[0], split.start[0].copy()
        theta[free] = factor.solve(linear)
        factor = sharpened(self.problem, split, factor, ridge)
        theta[free] = factor.least_norm(theta[free], split.units[free])
        theta, remainder, squares = refine(self.raw, self.problem.frame, split, factor, ridge, theta)
        solution = Solution(theta[None], self._held_losses(split, theta[None])[0], remainder=remainder[None])
        return solution, Evidence(Factor(factor.upper * np.sqrt(split.weight), factor.order), squares / 2)

    def _equations(self, split: Split) -> tuple[Floats, Floats]:
        """ZᵀZ and Zᵀy for each unit of weight, over the free columns."""
        products, free = self._products(split), np.flatnonzero(split.free[0])
        return products[np.ix_(free, free)] / split.weight, products[free, -1] / split.weight

    def _penalty(self, split: Split, strength: float) -> tuple[Floats, Floats]:
        spec = self.problem.spec
        penalty = Penalty.of(spec, rate_of(spec, strength, self.problem.moments.weight), split)
        return penalty.l1[split.free[0]], penalty.l2[split.free[0]]

    def _held_losses(self, split: Split, thetas: Floats) -> list[float]:
        held = None if split.fold == NO_FOLD else self.folds[split.fold]
        if held is None:
            return [0.0] * len(thetas)
        thetas = split.with_unseen_levels(thetas)
        residuals = np.column_stack((thetas, -np.ones(len(thetas))))
        return list(np.maximum(np.vecdot(residuals @ held, residuals), 0.0) / 2)

    def _products(self, split: Split) -> Floats:
        return reduce(np.add, (fold for fold in compress(self.folds, split.learns_from) if fold is not None))


def _products(frame: Frame, moments: Moments) -> Floats:
    """[Z, y]ᵀ[Z, y] in the frame's coordinates."""
    products, spread = (
        moments.about(np.append(frame.centre, frame.offset)).second,
        np.append(frame.spread, 1.0),
    )
    products /= spread
    products /= spread[:, None]
    return products
