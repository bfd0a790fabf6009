"""The iterative solver runs Newton's method, L-BFGS or gradient descent on every subproblem."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.identifiability import shift_to_least_norm
from models.fitting.penalties import ColumnPenalty
from models.fitting.problem import NO_FOLD, FitProblem, Subproblem
from models.fitting.separation import with_pure_levels_pinned
from models.fitting.solvers.base import Solution, Solved, Solver
from models.fitting.solvers.evaluation import Evaluating, run_together
from models.fitting.solvers.gradient_descent import GradientDescent
from models.fitting.solvers.lbfgs import Lbfgs
from models.fitting.solvers.line_search import LineSearchMethod
from models.fitting.solvers.newton import HessianTooLarge, Newton, largest_hessian, offset_basis
from models.fitting.solvers.optimum import examine_optimum
from models.fitting.specification import Specification

# The tolerances are on the length of a step. Only the fit on all rows is stored, so it gets the finest.
TOLERANCE = 1e-8
_FOLD_TOLERANCE = 1e-6
PATH_TOLERANCE = 1e-5
_PILOT_TOLERANCE = 5e-2  # A sample's optimum is about this far from the table's anyway.
_PILOT_ITERATIONS = 10
_LARGEST_PILOT = 1000  # A sample says too little of more weights than this.
_MISLED_LOSS = 2.0  # A pilot is given up if all rows have this multiple of its highest loss on the sample.
_CHEAP_HESSIAN = 3e6  # Up to this many multiplications, a Hessian costs less than the steps that it saves.
_LABELS_AT_ONCE = 8  # More labels in one pass would crowd the chunk out of the cache.


@dataclass(frozen=True)
class WarmStart:
    theta: Floats
    most_loss: float = math.inf
    """The start is given up above this loss. A fit to a sample can be far out on the rows that it missed."""


def subproblems_at_once(spec: Specification) -> int:
    return (spec.folds + 1) * min(spec.family.labels, _LABELS_AT_ONCE)


def prefers_newton(spec: Specification, rows: int, size: int) -> bool:
    """`size` counts the entries of θ. Exact zeros and separation are far easier to find with the Hessian."""
    if spec.has_l1:
        return True
    is_wanted = spec.solver == "newton" or not spec.penalised or rows * size**2 <= _CHEAP_HESSIAN
    return is_wanted and size <= largest_hessian(spec)


class IterativeSolver(Solver):
    def __init__(self, problem: FitProblem) -> None:
        super().__init__(with_pure_levels_pinned(problem))

    def solve_path(self, strengths: Sequence[float]) -> list[list[Solution]]:
        return self._run(strengths, [None] * len(self.problem.subproblems), PATH_TOLERANCE)

    def solve(self, strength: float, starts: Sequence[Floats] | None) -> Solved:
        problem = self.problem
        pilots = self._pilot_fits(strength)
        warm_starts: list[WarmStart | None] = []
        for index, subproblem in enumerate(problem.subproblems):
            # On a small table, the fit on all rows starts cold, so that its history shows the whole descent.
            if subproblem.fold == NO_FOLD and problem.sample_rows == problem.moments.rows:
                warm_starts.append(None)
            else:
                warm_starts.append(WarmStart(starts[index]) if starts else pilots.get(subproblem.label))
        solutions = [only for (only,) in self._run([strength], warm_starts, TOLERANCE)]
        if problem.spec.solver == "gradient_descent" and problem.spec.may_separate:
            full = slice(None, None, problem.spec.folds + 1)
            solutions[full] = map(self._checked_for_separation, problem.full_fits, solutions[full])
        return examine_optimum(problem, solutions)

    def _run(
        self, strengths: Sequence[float], starts: Sequence[WarmStart | None], tolerance: float
    ) -> list[list[Solution]]:
        problem = self.problem
        generators = [
            follow_path(problem, each, map(partial(problem.penalty, each), strengths), start, tolerance)
            for each, start in zip(problem.subproblems, starts, strict=True)
        ]
        at_once = subproblems_at_once(problem.spec)
        groups = (generators[first : first + at_once] for first in range(0, len(generators), at_once))
        return [path for group in groups for path in run_together(problem, group)]

    def _pilot_fits(self, strength: float) -> dict[int, WarmStart]:
        """A rough fit of each label to a sample takes the first steps cheaply, and once for all folds."""
        problem = self.problem
        spec = problem.spec
        rows = problem.sample_rows
        if spec.family.constant_hessian or spec.solver == "gradient_descent" or spec.max_iter:
            return {}
        if spec.chooses_strength or problem.subproblems[0].free.size > _LARGEST_PILOT:
            return {}
        if not problem.sample.in_memory or (rows == problem.moments.rows and not spec.folds):
            return {}
        pilot = replace(problem, data=problem.sample, spec=replace(spec, max_iter=_PILOT_ITERATIONS))
        starts = {}
        for full in problem.full_fits:
            penalty = problem.penalty(full, strength)
            # A sample is easily separated, so it gets a ridge as strong as one row.
            penalty = replace(penalty, l2=penalty.l2 + (full.units > 0) / rows)
            (solution,) = run_together(pilot, [_rough_fit(pilot, replace(full, rows=rows), penalty)])
            starts[full.label] = WarmStart(solution.theta, _MISLED_LOSS * max(solution.history, default=0.0))
        return starts

    def _checked_for_separation(self, subproblem: Subproblem, solution: Solution) -> Solution:
        """To gradient descent separation looks like convergence, so a second-order method is asked."""
        problem = replace(self.problem, spec=replace(self.problem.spec, solver="auto", max_iter=None))
        no_penalty = ColumnPenalty(0 * subproblem.units, 0 * subproblem.units)
        path = follow_path(problem, subproblem, [no_penalty], None, TOLERANCE)
        ((check,),) = run_together(problem, [path])
        if check.divergence is None:
            return solution
        return replace(solution, converged=False, divergence=check.divergence)


def follow_path(
    problem: FitProblem,
    subproblem: Subproblem,
    penalties: Iterable[ColumnPenalty],
    start: WarmStart | None,
    tolerance: float,
) -> Evaluating[list[Solution]]:
    """One subproblem is solved under each penalty in turn."""
    solutions = []
    if problem.spec.solver == "gradient_descent":
        for penalty in penalties:
            solutions.append((yield from GradientDescent(problem, subproblem).solve(penalty, tolerance)))
        return solutions
    if subproblem.fold != NO_FOLD:
        tolerance = max(tolerance, _FOLD_TOLERANCE)
    theta = subproblem.null_theta
    if start:
        theta = np.where(subproblem.free, start.theta, theta)
        if problem.spec.is_ridge:  # L-BFGS never shifts a category's levels, so they must start in place.
            shift_to_least_norm(subproblem, theta)
    method = yield from _started(problem, subproblem, theta)
    if start and not method.current.loss <= start.most_loss:
        method = yield from _started(problem, subproblem, subproblem.null_theta)
    for penalty in penalties:
        try:
            solutions.append((yield from method.solve(penalty, tolerance)))
        except HessianTooLarge:
            theta = method.current.theta
            method = Lbfgs(problem, subproblem)
            yield from method.start(theta)
            solutions.append((yield from method.solve(penalty, tolerance)))
    return solutions


def _rough_fit(problem: FitProblem, subproblem: Subproblem, penalty: ColumnPenalty) -> Evaluating[Solution]:
    """L-BFGS serves every pilot, because a full Hessian pays only for the last digits."""
    method = Lbfgs(problem, subproblem)
    yield from method.start(subproblem.null_theta)
    return (yield from method.solve(penalty, _PILOT_TOLERANCE))


def _started(problem: FitProblem, subproblem: Subproblem, theta: Floats) -> Evaluating[LineSearchMethod]:
    method: LineSearchMethod
    if prefers_newton(problem.spec, subproblem.rows, theta.size) or offset_basis(problem) is not None:
        with suppress(HessianTooLarge):
            method = Newton(problem, subproblem)
            yield from method.start(theta)
            return method
    method = Lbfgs(problem, subproblem)
    yield from method.start(theta)
    return method
