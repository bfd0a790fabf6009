"""Under a ridge, the best weights are a combination of the rows (the representer theorem).

A table with fewer rows than terms is therefore rotated into a basis of its rows. That leaves a smaller
problem with the same optimum, which Newton's method or L-BFGS solves.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.collinearity import collinear_terms
from models.fitting.data.chunks import Chunk
from models.fitting.data.design import Design
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.base import Solution, Solved, Solver
from models.fitting.solvers.cholesky import PivotedCholesky
from models.fitting.solvers.evaluation import EvaluationPoint, evaluate, run_together
from models.fitting.solvers.iterative import PATH_TOLERANCE, TOLERANCE, follow_path


class RowSpace(Solver):
    def __init__(self, problem: FitProblem) -> None:
        super().__init__(problem)
        self.table = problem.data.collect()
        self.matrix = self.table.design.matrix()

    def solve_path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        paths = self._run(strengths, PATH_TOLERANCE)
        return list(map(self._with_held_out_losses, self.problem.subproblems, paths))

    def solve(self, strength: float, starts: Sequence[Floats] | None) -> Solved:
        return Solved([only for (only,) in self._run([strength], TOLERANCE)], collinear_terms(self.problem))

    def _run(self, strengths: Sequence[float], tolerance: float) -> list[list[Solution]]:
        follow = partial(self._follow_path, strengths, tolerance)
        return self.problem.data.map_on_threads(follow, self.problem.subproblems)

    def _follow_path(
        self, strengths: Sequence[float], tolerance: float, subproblem: Subproblem
    ) -> list[Solution]:
        """In the penalty's units the rows are A = RᵀQ, where RᵀR = AAᵀ and Q has orthonormal rows.

        The weights Qᵀφ have the norm of φ, and give the scores Rᵀφ, so Rᵀ can stand in for the terms.
        """
        rows = np.flatnonzero(self.problem.spec.learns_from(subproblem.fold, self.table.folds))
        is_used = subproblem.free.any(axis=0) & (subproblem.units > 0)
        per_unit = np.divide(1.0, subproblem.units, out=np.zeros(len(is_used)), where=is_used)
        scaled = self.matrix[rows]
        scaled *= per_unit
        factor = PivotedCholesky.of(scaled @ scaled.T)
        ordered = rows[factor.order]
        chunk = Chunk(
            Design.of(np.triu(factor.upper).T),
            self.table.target[:, ordered],
            self.table.weights[:, ordered],
            self.table.folds[ordered],
        )
        solutions = []
        for solution in _solve_reduced(self.problem, subproblem, chunk, strengths, tolerance):
            row_coefficients = np.zeros((len(solution.theta), len(rows)))
            row_coefficients[:, factor.kept] = factor.solve_triangle(solution.theta[:, 1:].T).T
            theta = row_coefficients @ scaled * per_unit
            theta[:, 0] = solution.theta[:, 0]
            solutions.append(replace(solution, solver="row_space", theta=theta))
        return solutions

    def _with_held_out_losses(self, subproblem: Subproblem, path: Sequence[Solution]) -> list[Solution]:
        evaluations = evaluate(self.problem, [EvaluationPoint(subproblem, each.theta) for each in path])
        pairs = zip(path, evaluations, strict=True)
        return [replace(solution, held_out_loss=evaluation.held_out_loss) for solution, evaluation in pairs]


def _solve_reduced(
    problem: FitProblem, subproblem: Subproblem, chunk: Chunk, strengths: Sequence[float], tolerance: float
) -> list[Solution]:
    """The chunk's terms, which are in the penalty's units, take the place of the subproblem's columns."""
    width = chunk.design.width
    spec = replace(problem.spec, levels=(), basis_terms=0, folds=0)
    subproblem = replace(
        subproblem,
        spec=spec,
        free=subproblem.free[:, :1].repeat(width, axis=1),
        null_theta=subproblem.null_theta[:, :width],
        units=np.append(0.0, np.ones(width - 1)),
        mean_squares=chunk.design.squares(chunk.weights[subproblem.label]) / subproblem.weight,
    )
    penalties = [problem.penalty(subproblem, strength) for strength in strengths]
    data = replace(problem.data, in_memory=[chunk], report_progress=lambda: None)
    reduced = replace(problem, spec=spec, data=data)
    (path,) = run_together(reduced, [follow_path(reduced, subproblem, penalties, None, tolerance)])
    return path
