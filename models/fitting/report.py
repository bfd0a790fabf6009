"""The report turns the solvers' θ into the result that callers read."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.identifiability import identified
from models.fitting.inference import infer
from models.fitting.problem import NO_FOLD, FitProblem, Subproblem
from models.fitting.result import Diagnosis, Fit, PenaltyPath, SolverName
from models.fitting.separation import separating_columns
from models.fitting.solvers.base import Solution, Solved

# Without an intercept, a solver cannot tell the optimum of terms that lie so many deviations from 0.
_LARGEST_LBFGS_OFFSET = 1e5
_LARGEST_L1_OFFSETS = 1e9  # This limit is on the offset times the number of terms.


def report(problem: FitProblem, solved: Solved, strength: float | None, path: PenaltyPath | None) -> Fit:
    spec = problem.spec
    standard = problem.standardisation
    fits = spec.folds + 1
    full = solved.solutions[::fits]
    by_subproblem = list(map(partial(_final_theta, problem), problem.subproblems, solved.solutions))
    thetas = np.array([np.vstack(by_subproblem[fit::fits]) for fit in range(fits)])
    estimates = standard.estimates(thetas[0], full[0].remainder)
    if full[0].remainder is not None:
        thetas[0] += full[0].remainder
    stored = standard.stored_weights(thetas).transpose(0, 2, 1)
    history = _history(full)
    separating = separating_columns(problem, [solution.divergence for solution in full])
    is_imprecise = _is_imprecise(problem, full[0].solver)
    class_weights = problem.class_weights
    return Fit(
        mean=standard.mean[standard.dense],
        scale=standard.scale[standard.dense],
        weights=stored[0, 1:],
        intercept=stored[0, 0],
        estimates=estimates.T,
        fold_weights=stored[1:, 1:],
        fold_intercepts=stored[1:, 0],
        solver=full[0].solver,
        converged=all(solution.converged for solution in full) and not (separating or is_imprecise),
        iterations=len(history),
        history=history,
        strength=strength if spec.penalised else None,
        path=path,
        class_weights=None if class_weights is None else spec.family.stated_class_weights(class_weights),
        inference=infer(problem, solved.information, estimates) if solved.information else None,
        diagnosis=Diagnosis(_constant_terms(problem), solved.collinear, separating, is_imprecise),
    )


def _final_theta(problem: FitProblem, subproblem: Subproblem, solution: Solution) -> Floats:
    theta = identified(problem, subproblem, solution.theta)
    return theta if subproblem.fold == NO_FOLD else subproblem.with_unseen_levels(theta)


def _is_imprecise(problem: FitProblem, solver: SolverName) -> bool:
    offset = problem.uncentred_offset
    if solver == "lbfgs":
        return offset > _LARGEST_LBFGS_OFFSET
    return problem.spec.has_l1 and offset * problem.standardisation.terms > _LARGEST_L1_OFFSETS


def _constant_terms(problem: FitProblem) -> tuple[int, ...]:
    terms = 1 + np.arange(problem.standardisation.terms)
    if problem.spec.offset is not None:
        terms = np.delete(terms, problem.spec.offset)
    unused = np.setdiff1d(terms, problem.free_columns, assume_unique=True)
    return tuple((unused[problem.moments.deviation[unused] == 0] - 1).tolist())


def _history(labels: Sequence[Solution]) -> tuple[float, ...]:
    """The labels' objectives are added. A label that has stopped stays at its last value."""
    histories = [each.history for each in labels if each.history]
    steps = range(max(map(len, histories), default=0))
    return tuple(sum(history[min(step, len(history) - 1)] for history in histories) for step in steps)
