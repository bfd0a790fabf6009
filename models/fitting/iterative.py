"""Runs an iterative solver for every split, and examines where the fit on all rows ended."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.descent import GradientDescent
from models.fitting.diagnosis import collinear_groups, collinear_terms
from models.fitting.factor import Factor
from models.fitting.inference import Evidence, Outcome
from models.fitting.losses import Loss
from models.fitting.methods import LABELS_AT_ONCE, LARGEST_INFORMATION
from models.fitting.newton import Newton
from models.fitting.objective import Solver, together
from models.fitting.passes import Chunk
from models.fitting.penalty import Penalty, rate_of
from models.fitting.problem import Problem, Solution, Split

_PATH_TOLERANCE = 1e-5
_TOLERANCE = 1e-8


class Iterative:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        """[splits][strengths], solved closely enough to choose among them."""
        return self._run(strengths, [split.start for split in self.problem.splits], _PATH_TOLERANCE)

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem, spec = self.problem, self.problem.spec
        solutions = [only for (only,) in self._run([strength], starts, _TOLERANCE)]
        if spec.penalised:
            return Outcome(solutions, collinear_terms(problem))
        whole = slice(None, None, spec.folds + 1)
        if spec.solver == "gradient_descent" and spec.family != "squared":
            solutions[whole] = map(self._checked_for_separation, problem.whole, solutions[whole])
        if problem.whole[0].start.size > LARGEST_INFORMATION:
            return Outcome(solutions, collinear_terms(problem))
        columns = problem.columns
        gram = problem.rows.total(_gram)[np.ix_(columns, columns)]
        solutions[whole] = map(
            partial(_least_norm, Factor.of(gram), columns), problem.whole, solutions[whole]
        )
        regular = problem.class_weights is None and all(each.converged for each in solutions[whole])
        evidence = list(map(self._evidence, problem.whole, solutions[whole])) if regular else []
        return Outcome(solutions, collinear_groups(gram, columns), evidence)

    def _run(
        self, strengths: Sequence[float], starts: Sequence[Floats], tolerance: float
    ) -> list[list[Solution]]:
        splits, at_once = self.problem.splits, LABELS_AT_ONCE * (self.problem.spec.folds + 1)
        solvers = [self._walk(*each, strengths, tolerance) for each in zip(splits, starts, strict=True)]
        batches = (solvers[first : first + at_once] for first in range(0, len(solvers), at_once))
        return [path for batch in batches for path in together(self.problem, batch)]

    def _walk(
        self, split: Split, start: Floats, strengths: Sequence[float], tolerance: float
    ) -> Solver[list[Solution]]:
        spec, weight = self.problem.spec, self.problem.whole[split.label].weight
        solver = (GradientDescent if spec.solver == "gradient_descent" else Newton)(
            self.problem, split, start
        )
        solutions = []
        for strength in strengths:
            penalty = Penalty.of(spec, rate_of(spec, strength, weight), split)
            solutions.append((yield from solver.solve(penalty, tolerance)))
        return solutions

    def _checked_for_separation(self, split: Split, solution: Solution) -> Solution:
        """To gradient descent separation looks like convergence, so Newton's method is asked."""
        problem = replace(self.problem, spec=replace(self.problem.spec, max_iter=None))
        solver = Newton(problem, split, split.start).solve(Penalty.of(problem.spec, 0.0, split), _TOLERANCE)
        escape = together(problem, [solver])[0].escape
        return solution if escape is None else replace(solution, converged=False, escape=escape)

    def _evidence(self, split: Split, solution: Solution) -> Evidence:
        measure = partial(_information, self.problem.loss, solution.theta, split.label)
        loss, information = self.problem.rows.total(measure)
        free = split.free.ravel()
        return Evidence(Factor.of(information[np.ix_(free, free)]), loss)


def _least_norm(gram: Factor, columns: Integers, split: Split, solution: Solution) -> Solution:
    theta = solution.theta.copy()
    for output in np.flatnonzero(split.free.any(axis=1)):
        theta[output, columns] = gram.least_norm(theta[output, columns], split.units[columns])
    return replace(solution, theta=theta)


def _gram(chunk: Chunk) -> Floats:
    return chunk.design.gram(chunk.weights[0])


def _information(loss: Loss, theta: Floats, label: int, chunk: Chunk) -> tuple[float, Floats]:
    scores, weights = chunk.design.scores(theta), chunk.weights[label]
    values = loss.at(scores[None], chunk.target[label, None])[0]
    return float(values[0] @ weights), loss.hessian(chunk.design, loss.expected_curvatures(scores), weights)
