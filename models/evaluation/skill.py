"""A model has skill if it does better on held-out rows than chance plausibly could."""

import math

import numpy as np

from models.evaluation.metrics import ClassMetrics, DevianceMetrics, Metrics

_CHANCE_DEVIATIONS = 2.58
"""Chance reaches this many standard errors once in 200 times."""
_USEFUL_AREA = 0.7
_USEFUL_R2 = 0.1
"""A few rows can prove nothing, so a model that reaches these is given the benefit of the doubt."""


def shows_skill(metrics: Metrics, is_cross_validated: bool) -> bool | None:
    """The result is None where the rows cannot tell, as when they all have one outcome."""
    # In cross-validation each of two rows helps to score the other, so a coincidence counts twice.
    rows = metrics.rows / (1 + is_cross_validated)
    if not isinstance(metrics, ClassMetrics):
        explained = metrics.d2 if isinstance(metrics, DevianceMetrics) else metrics.r2
        return (
            None if explained is None else explained > min(_CHANCE_DEVIATIONS**2 / metrics.rows, _USEFUL_R2)
        )
    if metrics.roc_auc is None:
        return None
    tables = np.array(metrics.confusion, ndmin=3)
    shares = (
        np.array([each.support for each in metrics.per_class if each.roc_auc is not None]) / tables[0].sum()
    )
    # This is the variance of Mann and Whitney's statistic. Of k classes, only k - 1 areas are independent.
    variances = 1 / (12 * rows * shares * (1 - shares) + 1)
    error = math.sqrt(variances.mean() / max(len(shares) - (len(tables) == 1), 1))
    return metrics.roc_auc > min(0.5 + _CHANCE_DEVIATIONS * error, _USEFUL_AREA)
