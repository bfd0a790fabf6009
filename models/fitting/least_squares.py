"""The squared loss in closed form. Once the rows are summed, no fold or penalty needs another pass."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats
from models.fitting.diagnosis import collinear_groups, collinear_terms
from models.fitting.factor import Factor
from models.fitting.inference import Evidence
from models.fitting.method import Method, Outcome
from models.fitting.moments import Moments, Survey
from models.fitting.passes import NO_FOLD, Rows
from models.fitting.penalty import Penalty, rate_of
from models.fitting.problem import Problem, Solution, Split
from models.fitting.quadratic import Gram, minimise
from models.fitting.refinement import DOUBTFUL, refine, sharpened


class NormalEquations(Method):
    def __init__(self, problem: Problem, survey: Survey, raw: Rows) -> None:
        self.problem, self.survey, self.raw = problem, survey, raw

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        return [self._walk(split, split.start, strengths) for split in self.problem.splits]

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem, spec, whole = self.problem, self.problem.spec, self.problem.splits[0]
        solutions = [self._walk(*each, [strength])[0] for each in zip(problem.splits, starts, strict=True)]
        gram, columns = self._products(self.survey.without(NO_FOLD)), np.flatnonzero(whole.free[0])
        collinear = (
            collinear_terms(problem, gram)
            if spec.penalised
            else collinear_groups(gram[np.ix_(columns, columns)], columns)
        )
        if spec.penalised and spec.l1_share:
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
        return [-self._products(self.survey.without(NO_FOLD))[-1:, :-1] * whole.free / whole.weight]

    def _walk(self, split: Split, start: Floats, strengths: Sequence[float]) -> list[Solution]:
        free = split.free[0]
        gram, linear = self._equations(split)
        thetas, reached = np.zeros((len(strengths), len(free))), []
        theta, exact = start[0, free], True
        unit_l1, unit_l2 = self._penalty(split, 1.0)
        self.problem.rows.pulse()
        for index, strength in enumerate(strengths):
            l1, l2 = strength * unit_l1, strength * unit_l2
            if l1.any():
                theta, exact = minimise(Gram(gram), linear, l1, l2, theta)
            else:
                factor = Factor.of(gram + np.diag(l2))
                theta = factor.least_norm(factor.solve(linear), split.units[free])
            thetas[index, free] = theta
            reached.append(exact)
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
        products, free = self._products(self.survey.without(split.fold)), np.flatnonzero(split.free[0])
        return products[np.ix_(free, free)] / split.weight, products[free, -1] / split.weight

    def _penalty(self, split: Split, strength: float) -> tuple[Floats, Floats]:
        spec = self.problem.spec
        penalty = Penalty.of(spec, rate_of(spec, strength, self.problem.moments.weight), split)
        return penalty.l1[split.free[0]], penalty.l2[split.free[0]]

    def _held_losses(self, split: Split, thetas: Floats) -> list[float]:
        held = None if split.fold == NO_FOLD else self.survey.folds[split.fold]
        if held is None:
            return [0.0] * len(thetas)
        thetas = split.with_unseen_levels(thetas, self.problem.spec.levels)
        residuals = np.column_stack((thetas, -np.ones(len(thetas))))
        return list(np.maximum(np.vecdot(residuals @ self._products(held), residuals), 0.0) / 2)

    def _products(self, moments: Moments) -> Floats:
        """[Z, y]ᵀ[Z, y] in the frame's coordinates."""
        frame = self.problem.frame
        products, spread = (
            moments.about(np.append(frame.centre, frame.offset)).second,
            np.append(frame.spread, 1.0),
        )
        products /= spread
        products /= spread[:, None]
        return products
