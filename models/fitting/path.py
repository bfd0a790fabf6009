"""The strengths to try, and the choice among them."""

from collections.abc import Callable, Sequence

import numpy as np

from models.arrays import Floats
from models.fitting.objective.penalty import rate_of
from models.fitting.objective.problem import Problem, Solution
from models.fitting.objective.ties import break_ties
from models.fitting.result import Path
from models.fitting.sizing import method_for, path_length

_L1_RANGE = 1e-3


def candidates(problem: Problem, null_gradients: Callable[[], Sequence[Floats]]) -> list[float]:
    """From the strongest penalty to the weakest."""
    spec = problem.spec
    if not spec.penalised:
        return [0.0]
    if spec.strength != "auto":
        return sorted(set(np.ravel(spec.strength).astype(float).tolist()), reverse=spec.family == "squared")
    if spec.l1_share:
        strongest = _all_zero(problem, null_gradients())
        weakest = strongest * _L1_RANGE if spec.family == "squared" else strongest / _L1_RANGE
        length = path_length(method_for(spec, problem.moments.rows, problem.frame.terms))
        return list(np.geomspace(strongest, weakest, length).tolist())
    if spec.family != "squared":
        return list(np.geomspace(1e-4, 1e4, 10).tolist())
    # From a penalty that outweighs all columns together to one that hardly touches a typical one.
    moments, split = problem.moments, problem.whole[0]
    variances = ((moments.deviation[:-1] / problem.frame.scale) ** 2)[split.free[0]]
    variances = variances[variances > 0] if variances.any() else np.ones(1)
    rates = np.geomspace(10 * variances.sum(), 1e-8 * np.median(variances), 30)
    return list((rates / rate_of(spec, 1.0, split.weight)).tolist())


def choose(
    problem: Problem, strengths: Sequence[float], paths: Sequence[Sequence[Solution]]
) -> tuple[int, Path]:
    """The candidate of least held-out loss. `paths` are [splits][strengths]; labels share one choice."""
    fits = problem.spec.folds + 1
    sums = np.array([[each.held_loss for each in path] for path in paths]).reshape(-1, fits, len(strengths))
    weights = np.array([split.held_weight for split in problem.splits]).reshape(-1, fits).sum(axis=0)[1:]
    sums = sums.sum(axis=0)[1:].T * (2 if problem.spec.family == "squared" else 1)
    whole = zip(problem.whole, paths[::fits], strict=True)
    thetas = [break_ties(problem, split, np.array([each.theta for each in path])) for split, path in whole]
    used = np.concatenate(thetas, axis=1)[..., 1:].any(axis=1)
    losses = sums[:, weights > 0] / weights[weights > 0]
    return int(sums.sum(axis=1).argmin()), Path(np.array(strengths), losses, tuple(used.sum(axis=1).tolist()))


def _all_zero(problem: Problem, gradients: Sequence[Floats]) -> float:
    """The weakest strength at which an L1 penalty leaves every weight at 0."""
    spec, strengths = problem.spec, []
    for split, gradient in zip(problem.whole, gradients, strict=True):
        rate = (np.abs(gradient[:, 1:]) / split.units[1:]).max(initial=0.0) / spec.l1_share
        if rate > 0:
            strengths.append(rate if spec.family == "squared" else 1 / (rate * split.weight))
    return float(min(strengths, default=1.0))
