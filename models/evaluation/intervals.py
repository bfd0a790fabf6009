"""A confidence interval says how sure a share or a mean is. Counts of rows may be fractional."""

import math
from typing import TypeAlias

import numpy as np
from scipy.special import betainc, betaincinv, ndtri

from models.arrays import Flags, Floats

Interval: TypeAlias = tuple[float, float]

_TAIL = 0.025
_LARGE_COUNT = 1000
_CLEAR = 8
"""The exact tail is slow, and a large count that is so many standard deviations clear does not need it."""


def share_interval(share: float, rows: float) -> Interval | None:
    """The Clopper–Pearson interval covers the truth at least 95% of the time, however few the rows."""
    if not rows > 0 or math.isnan(share):
        return None
    hits = share * rows
    misses = (1 - share) * rows
    low = betaincinv(hits, misses + 1, _TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - _TAIL) if misses > 0 else 1.0
    return float(low), float(high)


def mean_interval(values: Floats, weights: Floats, rows: float) -> Interval | None:
    """This is the normal 95% interval for the mean of values that are never negative."""
    if rows <= 1:
        return None
    mean = np.average(values, weights=weights)
    reach = ndtri(1 - _TAIL) * math.sqrt(np.average((values - mean) ** 2, weights=weights) / (rows - 1))
    return max(0.0, float(mean - reach)), float(mean + reach)


def assured(shares: Floats, rows: Floats, least: float, confidence: float) -> Flags:
    """A share is assured if its exact one-sided lower bound reaches `least`."""
    hits = shares * rows
    clear: Flags = (hits > _LARGE_COUNT) & (
        hits - least * rows > _CLEAR * (np.sqrt(least * (1 - least) * rows) + 1)
    )
    close = np.flatnonzero((shares >= least) & ~clear)
    clear[close] = betainc(hits[close], (1 - shares[close]) * rows[close] + 1, least) <= 1 - confidence
    return clear
