"""Runs an iterative solver for every split."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.arrays import Floats
from models.fitting.iterative.descent import GradientDescent
from models.fitting.iterative.examination import examined
from models.fitting.iterative.newton import Newton
from models.fitting.iterative.separation import with_pure_levels_pinned
from models.fitting.method import Method, Outcome
from models.fitting.objective.evaluation import Solver, together
from models.fitting.objective.penalty import Penalty, rate_of
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.rows.passes import NO_FOLD
from models.fitting.sizing import fits_at_once, largest_hessian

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
        return examined(problem, solutions)

    def run(
        self, strengths: Sequence[float], starts: Sequence[Floats], tolerance: float
    ) -> list[list[Solution]]:
        problem, paths = self.problem, []
        pairs = list(zip(problem.splits, starts, strict=True))
        at_once = fits_at_once(problem.spec)
        for first in range(0, len(pairs), at_once):
            solvers = [walk(problem, *pair, strengths, tolerance) for pair in pairs[first : first + at_once]]
            paths += together(problem, solvers)
        return paths

    def _is_cheap_to_restart(self) -> bool:
        problem = self.problem
        is_small = problem.trial is problem.rows and problem.size <= largest_hessian(problem.spec)
        return is_small and problem.spec.family != "squared" and not problem.spec.max_iter

    def _rough_starts(self, strength: float) -> list[Floats]:
        """A rough fit to a sample takes Newton's first steps cheaply, and once for all folds."""
        problem, spec = self.problem, self.problem.spec
        if spec.family == "squared" or spec.solver == "gradient_descent" or spec.max_iter:
            return []
        if problem.size > largest_hessian(spec) or not problem.trial.kept:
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
