"""Where a table has too many numbers for each to have a curve, those that tell most by themselves get one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtri

from models.arrays import Floats, Integers
from models.evaluation.drift import Baseline
from models.features import AnyFeature
from models.fitting.solvers.cholesky import TINY

_FALSE_ALARM_RATE = 0.01
"""Numbers that chance had picked would flatter the out-of-fold scores, as the folds share the choice."""
_MOST_OUTCOMES = 10
"""So many of a target's classes or labels are enough to rank the numbers by."""


def telling_inputs(inputs: Sequence[AnyFeature], cells: Floats, actual: Floats | Integers) -> list[int]:
    """The result has the positions of the inputs among whose deciles the outcome varies, strongest first."""
    outcomes = _outcomes(actual)
    outcomes = (outcomes - outcomes.mean(axis=1, keepdims=True)) / (
        outcomes.std(axis=1, keepdims=True) + TINY
    )
    baseline = Baseline(inputs)
    sizes = baseline.training_shares.sizes
    rows, *totals = baseline.bins(cells, np.vstack((np.ones(len(cells)), outcomes)))
    statistics = np.add.reduceat(np.square(totals) / (rows + 1), np.cumsum(sizes) - sizes, axis=1).max(axis=0)
    is_telling = statistics > chdtri(sizes, _FALSE_ALARM_RATE / len(inputs) / len(outcomes))
    return [at for at in np.argsort(-statistics, kind="stable").tolist() if is_telling[at]]


def _outcomes(actual: Floats | Integers) -> Floats:
    """The outcomes are [outcomes, rows]: a number, or whether a row has each label or each common class."""
    if actual.ndim == 1 and actual.dtype.kind == "i":
        commonest = np.argsort(-np.bincount(actual.astype(np.intp)), kind="stable")
        return np.asarray(commonest[:_MOST_OUTCOMES, None] == actual, float)
    return np.atleast_2d(np.asarray(actual.T, float))[:_MOST_OUTCOMES]
