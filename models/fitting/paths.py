"""A penalty path fits a range of strengths, and cross-validation chooses among them."""

from collections.abc import Sequence

import numpy as np

from models.fitting.identifiability import identified
from models.fitting.problem import FitProblem
from models.fitting.result import PenaltyPath
from models.fitting.solvers.base import Solution, Solver

_L1_RANGE = 1e-3  # As in `LassoCV`, the last λ is this share of the first.
_C_GRID = np.geomspace(1e-4, 1e4, 10)  # This is the grid of `LogisticRegressionCV`.
_RIDGE_CANDIDATES = 30
_STRONGEST_RIDGE = 10.0  # This multiple of the columns' total variance shrinks nearly everything away.
_WEAKEST_RIDGE = 1e-8  # This multiple of a typical column's variance hardly touches it.
# Behind a log link or with a text, a candidate takes many passes, and the weaker it is the more it takes.
_ITERATED_CANDIDATES = 14
_WEAKEST_ROWS = 0.1  # The weakest of those pulls as hard as this share of one row.


def candidate_strengths(solver: Solver) -> list[float]:
    """The candidates run from the strongest penalty to the weakest."""
    problem = solver.problem
    penalty = problem.spec.penalty
    if penalty.strength != "auto":
        given = set(np.ravel(penalty.strength).astype(float).tolist())
        return sorted(given, key=problem.to_lambda, reverse=True)
    if problem.spec.has_l1:
        return _l1_strengths(solver)
    return list(_C_GRID.tolist()) if penalty.convention == "C" else _ridge_strengths(problem)


def cross_validate(
    problem: FitProblem, strengths: Sequence[float], paths: Sequence[Sequence[Solution]]
) -> tuple[int, PenaltyPath]:
    """The least held-out loss wins. `paths` are [subproblems][strengths], and labels share one choice."""
    fits = problem.spec.folds + 1
    losses = np.array([[solution.held_out_loss for solution in path] for path in paths])
    losses = losses.reshape(-1, fits, len(strengths)).sum(axis=0)[1:].T
    weights = np.array([each.held_out_weight for each in problem.subproblems])
    weights = weights.reshape(-1, fits).sum(axis=0)[1:]
    mean_losses = problem.spec.family.reported_loss_factor * losses[:, weights > 0] / weights[weights > 0]
    thetas = [
        identified(problem, subproblem, np.array([solution.theta for solution in path]))
        for subproblem, path in zip(problem.full_fits, paths[::fits], strict=True)
    ]
    nonzero = np.concatenate(thetas, axis=1)[..., 1:].any(axis=1).sum(axis=1)
    best = int(losses.sum(axis=1).argmin())
    return best, PenaltyPath(np.array(strengths), mean_losses, tuple(nonzero.tolist()))


def _l1_strengths(solver: Solver) -> list[float]:
    """The path starts at the weakest penalty that leaves every weight of every label at 0."""
    penalty = solver.problem.spec.penalty
    starts = []
    for subproblem, gradient in zip(solver.problem.full_fits, solver.null_gradients(), strict=True):
        lambda_ = (np.abs(gradient[:, 1:]) / subproblem.units[1:]).max(initial=0.0) / penalty.l1_ratio
        if lambda_ > 0:
            starts.append(penalty.to_strength(lambda_, subproblem.weight))
    first = max(starts, key=solver.problem.to_lambda, default=1.0)
    last = penalty.to_strength(_L1_RANGE * penalty.to_lambda(first, 1.0), 1.0)
    return list(np.geomspace(first, last, solver.l1_path_length).tolist())


def _ridge_strengths(problem: FitProblem) -> list[float]:
    full = problem.full_fits[0]
    variances = ((problem.moments.deviation[:-1] / problem.standardisation.scale) ** 2)[full.free.any(axis=0)]
    variances = variances[variances > 0] if variances.any() else np.ones(1)
    family = problem.spec.family
    mean = problem.moments.mean[-1:]
    curvature = family.information(family.null_scores(mean)[None, None], mean[None]).hessian.item()
    strongest = _STRONGEST_RIDGE * variances.sum()
    if problem.spec.basis_terms or not family.constant_hessian:
        lambdas = curvature * np.geomspace(strongest, _WEAKEST_ROWS / full.rows, _ITERATED_CANDIDATES)
    else:
        lambdas = np.geomspace(strongest, _WEAKEST_RIDGE * np.median(variances), _RIDGE_CANDIDATES)
    return [problem.spec.penalty.to_strength(lambda_, full.weight) for lambda_ in lambdas.tolist()]
