"""Looks again at where an unpenalised fit ended: is it an optimum, and how well do the rows pin it down?"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.algebra.cholesky import Factor
from models.fitting.iterative.separation import escape_from
from models.fitting.method import Outcome
from models.fitting.objective.losses import Loss
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.reporting.diagnosis import collinear_groups, collinear_terms
from models.fitting.reporting.inference import Evidence
from models.fitting.rows.passes import Chunk
from models.fitting.sizing import LARGEST_INFORMATION, NARROW


def examined(problem: Problem, solutions: Sequence[Solution]) -> Outcome:
    columns, solutions = problem.columns, list(solutions)
    settled = problem.spec.penalised or any(len(split.pinned) for split in problem.whole)
    if settled or problem.size > LARGEST_INFORMATION or len(columns) > max(problem.moments.rows, NARROW):
        return Outcome(solutions, collinear_terms(problem))
    gram = problem.rows.total(_gram)[np.ix_(columns, columns)]
    examine, whole = (
        partial(_examine, problem, gram, Factor.of(gram)),
        slice(None, None, problem.spec.folds + 1),
    )
    solutions[whole], evidence = zip(*map(examine, problem.whole, solutions[whole]), strict=True)
    regular = problem.class_weights is None and all(evidence)
    return Outcome(solutions, collinear_groups(gram, columns), evidence if regular else ())


def _examine(
    problem: Problem, gram: Floats, factor: Factor, split: Split, solution: Solution
) -> tuple[Solution, Evidence | None]:
    """The solution of least norm, with the information at it if it proves to be an optimum."""
    theta, columns, free = solution.theta.copy(), problem.columns, split.free.ravel()
    for output in np.flatnonzero(split.free.any(axis=1)):
        theta[output, columns] = factor.least_norm(theta[output, columns], split.units[columns])
    solution = replace(solution, theta=theta)
    if not solution.converged:
        return solution, None
    loss, gradient, matrix = problem.rows.total(partial(_information, problem.loss, theta, split.label))
    information = Factor.of(matrix[np.ix_(free, free)])
    if problem.spec.family != "squared":
        escape = escape_from(information, gradient, gram, split, columns)
        if escape is not None:
            return replace(solution, converged=False, escape=escape), None
    return solution, Evidence(information, loss)


def _gram(chunk: Chunk) -> Floats:
    return chunk.design.gram(chunk.weights[0])


def _information(loss: Loss, theta: Floats, label: int, chunk: Chunk) -> tuple[float, Floats, Floats]:
    design, weights = chunk.design, chunk.weights[label]
    scores = design.scores(theta)
    values, slopes, _ = loss.at(scores[None], chunk.target[label, None])
    information = loss.hessian(design, loss.expected_curvatures(scores), weights)
    return float(values[0] @ weights), design.sums(slopes[0] * weights), information
