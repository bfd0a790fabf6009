"""Where an unpenalised iterative fit ended, more passes find its information and test it for separation."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.collinearity import collinear_groups, collinear_terms
from models.fitting.data.chunks import Chunk
from models.fitting.inference import Information
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.result import ColumnGroups
from models.fitting.separation import flat_direction
from models.fitting.solvers.base import Solution, Solved
from models.fitting.solvers.cholesky import PivotedCholesky
from models.fitting.solvers.hessian import FullHessian
from models.fitting.solvers.newton import offset_basis

LARGEST_INFORMATION = 4000
"""A fit with more weights than this gets no standard errors, as its information would outgrow memory."""
_FEW_COLUMNS = 200  # So few columns are examined even where they outnumber the rows.


def examine_optimum(problem: FitProblem, solutions: Sequence[Solution]) -> Solved:
    columns = problem.free_columns
    is_pinned = any(len(each.pinned_levels) for each in problem.full_fits)
    is_large = solutions[0].theta.size > LARGEST_INFORMATION
    is_wide = len(columns) > max(problem.moments.rows, _FEW_COLUMNS)
    if problem.spec.penalised or is_pinned or is_large or is_wide:
        collinear = collinear_terms(problem)
        if (
            collinear
            and problem.spec.is_ridge
            and not problem.spec.standardize
            and problem.spec.fit_intercept
        ):
            solutions = _shared_by_least_norm(problem, solutions, collinear)
        return Solved(solutions, collinear)
    gram = problem.data.total(_gram)
    factor = PivotedCholesky.of(gram[np.ix_(columns, columns)])
    if factor.rank < len(columns) and offset_basis(problem) is not None:
        # Large offsets make columns look aliased that are not, and moving along them would spoil the fit.
        return Solved(solutions, collinear_groups(gram, columns))
    examine = partial(_examine, problem, gram, factor)
    full = slice(None, None, problem.spec.folds + 1)
    solutions = list(solutions)
    solutions[full], information = zip(*map(examine, problem.full_fits, solutions[full]), strict=True)
    is_regular = problem.class_weights is None and all(information)
    return Solved(solutions, collinear_groups(gram, columns), information if is_regular else ())


def _shared_by_least_norm(
    problem: FitProblem, solutions: Sequence[Solution], groups: ColumnGroups
) -> list[Solution]:
    """Rounding hides the ridge on columns of a vast spread, yet it says how aliased ones share weight."""
    columns = np.union1d(0, 1 + np.concatenate(groups))
    factor = PivotedCholesky.of(
        problem.data.total(lambda chunk: chunk.design.select(columns).gram(chunk.weights[0]))
    )
    shared = []
    for subproblem, solution in zip(problem.subproblems, solutions, strict=True):
        theta = solution.theta.copy()
        for output in np.flatnonzero(subproblem.free[:, columns].all(axis=1)):
            theta[output, columns] = factor.least_norm(theta[output, columns], subproblem.units[columns])
        shared.append(replace(solution, theta=theta))
    return shared


def _examine(
    problem: FitProblem,
    gram: Floats,
    gram_factor: PivotedCholesky,
    subproblem: Subproblem,
    solution: Solution,
) -> tuple[Solution, Information | None]:
    """The results are the solution of least norm, and the information there if it proves to be an optimum."""
    theta = solution.theta.copy()
    columns = problem.free_columns
    for output in np.flatnonzero(subproblem.free.any(axis=1)):
        theta[output, columns] = gram_factor.least_norm(theta[output, columns], subproblem.units[columns])
    solution = replace(solution, theta=theta)
    if not solution.converged:
        return solution, None
    gradient, matrix, sums = problem.data.total(partial(_information_sums, subproblem, theta))
    free = subproblem.free.ravel()
    factor = PivotedCholesky.of(matrix[np.ix_(free, free)])
    divergence = flat_direction(subproblem, factor, gradient, gram) if problem.spec.may_separate else None
    if divergence is not None:
        return replace(solution, converged=False, divergence=divergence), None
    fitted = {name: float(each[0]) for name, each in sums.items()}
    return solution, Information(factor, fitted, null_deviance=float(sums["deviance"][1]))


def _gram(chunk: Chunk) -> Floats:
    return chunk.design.gram(chunk.weights[0])


def _information_sums(
    subproblem: Subproblem, theta: Floats, chunk: Chunk
) -> tuple[Floats, Floats, dict[str, Floats]]:
    """The sums are the gradient, the information, and each row statistic at θ and at the null model."""
    family = subproblem.spec.family
    design = chunk.design
    weights = chunk.weights[subproblem.label]
    target = chunk.target[subproblem.label, None]
    scores = np.array([design.scores(theta), design.scores(subproblem.null_theta)])
    statistics = {name: each @ weights for name, each in family.row_statistics(scores, target).items()}
    rows = family.information(scores[:1], target)
    (matrix,) = FullHessian(np.arange(design.width), share=1.0).measure(design, rows, 0, weights)
    return design.sums(rows.gradient[0] * weights), matrix, statistics
