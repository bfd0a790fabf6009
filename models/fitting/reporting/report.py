"""From the solvers' θ to the result that callers read."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from models.arrays import Floats
from models.fitting.method import Outcome
from models.fitting.objective.problem import Problem, Solution, Split
from models.fitting.objective.ties import break_ties
from models.fitting.reporting.diagnosis import diagnose
from models.fitting.reporting.inference import infer
from models.fitting.result import Fit, Path
from models.fitting.rows.passes import NO_FOLD


def report(problem: Problem, outcome: Outcome, strength: float | None, path: Path | None) -> Fit:
    frame, fits = problem.frame, problem.spec.folds + 1
    whole = outcome.solutions[::fits]
    settled = list(map(partial(_settled, problem), problem.splits, outcome.solutions))
    thetas = np.array([np.vstack(settled[fit::fits]) for fit in range(fits)])
    estimates = frame.estimates(thetas[0], whole[0].remainder)
    if whole[0].remainder is not None:
        thetas[0] += whole[0].remainder
    stored = frame.stored(thetas).transpose(0, 2, 1)
    history, diagnosis = _history(whole), diagnose(problem, whole, outcome.collinear)
    class_weights = problem.class_weights
    if class_weights is not None and problem.spec.family != "multilabel":
        class_weights = class_weights[0]
    return Fit(
        mean=frame.mean[frame.dense],
        scale=frame.scale[frame.dense],
        weights=stored[0, 1:],
        intercept=stored[0, 0],
        estimates=estimates.T,
        fold_weights=stored[1:, 1:],
        fold_intercepts=stored[1:, 0],
        converged=all(each.converged for each in whole) and not diagnosis.separating,
        iterations=len(history),
        history=history,
        strength=strength,
        path=path,
        class_weights=class_weights,
        inference=infer(problem, outcome.evidence, estimates) if outcome.evidence else None,
        diagnosis=diagnosis,
    )


def _settled(problem: Problem, split: Split, solution: Solution) -> Floats:
    theta = break_ties(problem, split, solution.theta)
    return theta if split.fold == NO_FOLD else split.with_unseen_levels(theta)


def _history(labels: Sequence[Solution]) -> tuple[float, ...]:
    """The labels' objectives, added. One that has stopped stays at its last."""
    histories = [each.history for each in labels if each.history]
    steps = range(max(map(len, histories), default=0))
    return tuple(sum(history[min(step, len(history) - 1)] for history in histories) for step in steps)
