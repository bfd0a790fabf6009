"""Runs an iterative solver for every split, and examines where the fits on all rows ended."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.algebra.cholesky import Factor
from models.fitting.iterative.descent import GradientDescent
from models.fitting.iterative.newton import Newton
from models.fitting.iterative.separation import escape_from, with_pure_levels_pinned
from models.fitting.method import Method, Outcome
from models.fitting.objective.evaluation import Solver, together
from models.fitting.objective.losses import Loss
from models.fitting.objective.penalty import Penalty, rate_of
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.reporting.diagnosis import collinear_groups, collinear_terms
from models.fitting.reporting.inference import Evidence
from models.fitting.rows.passes import NO_FOLD, Chunk
from models.fitting.sizing import LABELS_AT_ONCE, LARGEST_INFORMATION, NARROW, largest_hessian

_ROUGH_TOLERANCE = 5e-2
_PATH_TOLERANCE = 1e-5
_FOLD_TOLERANCE = 1e-6
_TOLERANCE = 1e-8


class Iterative(Method):
    def __init__(self, problem: Problem) -> None:
        self.problem = with_pure_levels_pinned(problem)

    def path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        return self.run(strengths, [split.start for split in self.problem.splits], _PATH_TOLERANCE)

    def finish(self, strength: float, starts: Sequence[Floats]) -> Outcome:
        problem, spec = self.problem, self.problem.spec
        if not any(start[:, 1:].any() for start in starts):
            starts = self._rough_starts(strength) or starts
        elif self._is_cheap_to_restart():
            # From the path's solution, the fit on all rows would have no descent to show in its history.
            pairs = zip(problem.splits, starts, strict=True)
            starts = [split.start if split.fold == NO_FOLD else start for split, start in pairs]
        solutions = [only for (only,) in self.run([strength], starts, _TOLERANCE)]
        whole = slice(None, None, spec.folds + 1)
        if spec.solver == "gradient_descent" and spec.family != "squared" and not spec.penalised:
            solutions[whole] = map(self._checked_for_separation, problem.whole, solutions[whole])
        if not self._is_examinable():
            return Outcome(solutions, collinear_terms(problem))
        gram = problem.rows.total(_gram)[np.ix_(problem.columns, problem.columns)]
        examine = partial(self._examine, gram, Factor.of(gram))
        solutions[whole], evidence = zip(*map(examine, problem.whole, solutions[whole]), strict=True)
        regular = problem.class_weights is None and all(evidence)
        return Outcome(solutions, collinear_groups(gram, problem.columns), evidence if regular else ())

    def run(
        self, strengths: Sequence[float], starts: Sequence[Floats], tolerance: float
    ) -> list[list[Solution]]:
        problem, paths = self.problem, []
        pairs = list(zip(problem.splits, starts, strict=True))
        at_once = LABELS_AT_ONCE * (problem.spec.folds + 1)
        for first in range(0, len(pairs), at_once):
            solvers = [walk(problem, *pair, strengths, tolerance) for pair in pairs[first : first + at_once]]
            paths += together(problem, solvers)
        return paths

    def _is_cheap_to_restart(self) -> bool:
        problem = self.problem
        is_small = problem.trial is problem.rows and problem.splits[0].start.size <= largest_hessian(
            problem.spec
        )
        return is_small and problem.spec.family != "squared" and not problem.spec.max_iter

    def _rough_starts(self, strength: float) -> list[Floats]:
        """A rough fit to a sample takes Newton's first steps cheaply, and once for all folds."""
        problem, spec = self.problem, self.problem.spec
        if spec.family == "squared" or spec.solver == "gradient_descent" or spec.max_iter:
            return []
        if problem.splits[0].start.size > largest_hessian(spec) or not problem.trial.kept:
            return []
        # With no sample to save on, the fit on all rows takes its own first steps, to show in its history.
        helped = [split.fold != NO_FOLD or problem.trial is not problem.rows for split in problem.splits]
        if not any(helped):
            return []
        rows = problem.trial_size
        trial, thetas = replace(problem, rows=problem.trial, spec=replace(spec, max_iter=10)), []
        for split in problem.whole:
            penalty = Penalty.of(spec, rate_of(spec, strength, split.weight), split)
            # A sample is easily separated.
            penalty = replace(penalty, l2=penalty.l2 + (split.units > 0) / rows)
            newton = Newton(trial, replace(split, rows=rows), split.start, effort=0.25)
            thetas.append(together(trial, [newton.solve(penalty, _ROUGH_TOLERANCE)])[0].theta)
        return [
            np.where(split.free & each, thetas[split.label], split.start)
            for split, each in zip(problem.splits, helped, strict=True)
        ]

    def _checked_for_separation(self, split: Split, solution: Solution) -> Solution:
        """To gradient descent separation looks like convergence, so Newton's method is asked."""
        problem = replace(self.problem, spec=replace(self.problem.spec, max_iter=None))
        solver = Newton(problem, split, split.start).solve(Penalty.of(problem.spec, 0.0, split), _TOLERANCE)
        escape = together(problem, [solver])[0].escape
        return solution if escape is None else replace(solution, converged=False, escape=escape)

    def _is_examinable(self) -> bool:
        problem = self.problem
        if problem.spec.penalised or any(len(split.pinned) for split in problem.whole):
            return False
        size = problem.splits[0].start.size
        return size <= LARGEST_INFORMATION and len(problem.columns) <= max(problem.moments.rows, NARROW)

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
        measure = partial(_information, self.problem.loss, theta, split.label)
        loss, gradient, matrix = self.problem.rows.total(measure)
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
    descending = spec.solver == "gradient_descent"
    solver = GradientDescent(problem, split) if descending else Newton(problem, split, start)
    tolerance = tolerance if split.fold == NO_FOLD or descending else max(tolerance, _FOLD_TOLERANCE)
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
