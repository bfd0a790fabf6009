"""Runs an iterative solver for every split, and examines where the fit on all rows ended."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.descent import GradientDescent
from models.fitting.diagnosis import collinear_groups, collinear_terms
from models.fitting.factor import Factor
from models.fitting.inference import Evidence, Outcome
from models.fitting.losses import Loss
from models.fitting.methods import LABELS_AT_ONCE, LARGEST_INFORMATION, NARROW
from models.fitting.newton import Newton
from models.fitting.objective import Solver, together
from models.fitting.passes import Chunk
from models.fitting.penalty import Penalty, rate_of
from models.fitting.problem import Problem, Solution, Split
from models.fitting.separation import escape_from, with_pure_levels_pinned

_PATH_TOLERANCE = 1e-5
_TOLERANCE = 1e-8


class Iterative:
    def __init__(self, problem: Problem) -> None:
        self.problem = with_pure_levels_pinned(problem)

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        """[splits][strengths], solved closely enough to choose among them."""
        return self.run(strengths, [split.start for split in self.problem.splits], _PATH_TOLERANCE)

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem, spec = self.problem, self.problem.spec
        solutions = [only for (only,) in self.run([strength], starts, _TOLERANCE)]
        if spec.penalised:
            return Outcome(solutions, collinear_terms(problem))
        whole = slice(None, None, spec.folds + 1)
        if spec.solver == "gradient_descent" and spec.family != "squared":
            solutions[whole] = map(self._checked_for_separation, problem.whole, solutions[whole])
        too_large = problem.whole[0].start.size > LARGEST_INFORMATION or len(problem.columns) > max(
            problem.moments.rows, NARROW
        )
        if too_large or any(len(split.pinned) for split in problem.whole):
            return Outcome(solutions, collinear_terms(problem))
        gram = problem.rows.total(_gram)[np.ix_(problem.columns, problem.columns)]
        examine = partial(self._examine, gram, Factor.of(gram))
        solutions[whole], evidence = zip(*map(examine, problem.whole, solutions[whole]), strict=True)
        regular = problem.class_weights is None and all(evidence)
        return Outcome(solutions, collinear_groups(gram, problem.columns), evidence if regular else ())

    def run(
        self, strengths: Sequence[float], starts: Sequence[Floats], tolerance: float
    ) -> list[list[Solution]]:
        splits, at_once = self.problem.splits, LABELS_AT_ONCE * (self.problem.spec.folds + 1)
        solvers = [
            walk(self.problem, *each, strengths, tolerance) for each in zip(splits, starts, strict=True)
        ]
        batches = (solvers[first : first + at_once] for first in range(0, len(solvers), at_once))
        return [path for batch in batches for path in together(self.problem, batch)]

    def _checked_for_separation(self, split: Split, solution: Solution) -> Solution:
        """To gradient descent separation looks like convergence, so Newton's method is asked."""
        problem = replace(self.problem, spec=replace(self.problem.spec, max_iter=None))
        solver = Newton(problem, split, split.start).solve(Penalty.of(problem.spec, 0.0, split), _TOLERANCE)
        escape = together(problem, [solver])[0].escape
        return solution if escape is None else replace(solution, converged=False, escape=escape)

    def _examine(
        self, gram: Floats, factor: Factor, split: Split, solution: Solution
    ) -> tuple[Solution, Evidence | None]:
        """The solution of least norm, with the information at it if it proves to be an optimum."""
        theta, columns, free = solution.theta.copy(), self.problem.columns, split.free.ravel()
        for output in np.flatnonzero(split.free.any(axis=1)):
            theta[output, columns] = factor.least_norm(theta[output, columns], split.units[columns])
        solution = replace(solution, theta=theta)
        if not solution.converged:
            return solution, None
        loss, gradient, matrix = self.problem.rows.total(
            partial(_information, self.problem.loss, theta, split.label)
        )
        information = Factor.of(matrix[np.ix_(free, free)])
        if self.problem.spec.family != "squared":
            escape = escape_from(information, gradient, gram, split, columns)
            if escape is not None:
                return replace(solution, converged=False, escape=escape), None
        return solution, Evidence(information, loss)


def walk(
    problem: Problem, split: Split, start: Floats, strengths: Sequence[float], tolerance: float
) -> Solver[list[Solution]]:
    """One split's solutions along a path."""
    spec, weight = problem.spec, problem.whole[split.label].weight
    solver = (GradientDescent if spec.solver == "gradient_descent" else Newton)(problem, split, start)
    solutions = []
    for strength in strengths:
        penalty = Penalty.of(spec, rate_of(spec, strength, weight), split)
        solutions.append((yield from solver.solve(penalty, tolerance)))
    return solutions


def _gram(chunk: Chunk) -> Floats:
    return chunk.design.gram(chunk.weights[0])


def _information(loss: Loss, theta: Floats, label: int, chunk: Chunk) -> tuple[float, Floats, Floats]:
    design, weights = chunk.design, chunk.weights[label]
    scores = design.scores(theta)
    values, slopes, _ = loss.at(scores[None], chunk.target[label, None])
    information = loss.hessian(design, loss.expected_curvatures(scores), weights)
    return float(values[0] @ weights), design.sums(slopes[0] * weights), information
