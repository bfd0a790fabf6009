"""How sure a share or a mean is, given the rows behind it. Counts of rows may be fractional."""

import math
from typing import TypeAlias

import numpy as np
from scipy.special import betainc, betaincinv, ndtri

from models.arrays import Flags, Floats

Interval: TypeAlias = tuple[float, float]

_TAIL = 0.025


def share_interval(share: float, rows: float) -> Interval | None:
    """Clopper and Pearson's, which covers the truth at least 95% of the time however few the rows."""
    if not rows > 0 or math.isnan(share):
        return None
    hits, misses = share * rows, (1 - share) * rows
    low = betaincinv(hits, misses + 1, _TAIL) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - _TAIL) if misses > 0 else 1.0
    return float(low), float(high)


def mean_interval(values: Floats, weights: Floats, rows: float) -> Interval | None:
    """The normal 95% interval for the mean of values that are never negative."""
    if rows <= 1:
        return None
    mean = np.average(values, weights=weights)
    reach = ndtri(1 - _TAIL) * math.sqrt(np.average((values - mean) ** 2, weights=weights) / (rows - 1))
    return max(0.0, float(mean - reach)), float(mean + reach)


def assured(shares: Floats, rows: Floats, least: float, confidence: float) -> Flags:
    """Where the exact one-sided lower bound of a share reaches `least`."""
    hits = shares * rows
    # The exact tail is slow, and a large count that is eight deviations clear does not need it.
    clear: Flags = (hits > 1000) & (hits - least * rows > 8 * np.sqrt(least * (1 - least) * rows) + 8)
    close = np.flatnonzero((shares >= least) & ~clear)
    clear[close] = betainc(hits[close], (1 - shares[close]) * rows[close] + 1, least) <= 1 - confidence
    return clear
