"""Least squares for more columns than rows."""

from collections.abc import Sequence

import numpy as np

from models.arrays import Floats
from models.fitting.algebra.active_set import Wide, sparse_path
from models.fitting.algebra.span import Span
from models.fitting.method import Direct, Outcome
from models.fitting.objective.penalty import rate_of
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.objective.wide import WideRows, written_out


class WideLeastSquares(Direct):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.everything = problem, written_out(problem)

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem = self.problem
        columns = tuple((problem.columns[problem.columns > 0] - 1).tolist())
        return Outcome(self.solve(strength, starts), () if problem.spec.penalised else (columns,))

    def walk(self, strengths: Sequence[float], split: Split, start: Floats) -> list[Solution]:
        spec, everything = self.problem.spec, self.everything
        rows, target = WideRows.of(self.problem, everything, split), everything.target[0]
        level = rows.shares @ target[rows.kept] * spec.fit_intercept
        centred = (target[rows.kept] - level) * np.sqrt(rows.shares)
        rates = np.array([rate_of(spec, strength, self.problem.moments.weight) for strength in strengths])
        if spec.sparse:
            l1, first = np.full(len(rows.root), spec.l1_share), start[0, rows.columns] * rows.units
            weights, reached = sparse_path(
                Wide(rows.root), rows.root @ centred, l1, 1 - l1, rates.tolist(), first
            )
        else:  # At a rate of 0 this is the least-norm solution.
            span, reached = Span.of(rows.root.T), [True] * len(rates)
            weights = (
                centred @ span.rows * span.sizes / (span.sizes**2 + rates[:, None]) @ span.mixing @ span.basis
            )
        thetas, held = rows.thetas(level, weights, start.size), everything.folds == split.fold
        residuals = split.with_unseen_levels(thetas) @ everything.design.dense[held].T - target[held]
        losses = residuals**2 @ everything.weights[0, held] / 2
        return [Solution(*each) for each in zip(thetas[:, None], losses, reached, strict=True)]
