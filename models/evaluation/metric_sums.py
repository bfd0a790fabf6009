"""The metrics of labelled rows follow from a few sums. Rows can be added to those, and taken away again."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Self, TypeAlias

import numpy as np
from scipy.special import logit

from models.arrays import Floats, Integers
from models.decisions.policies.base import Policy, Verdicts
from models.decisions.sweep import Sweep, sweep
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import (
    ClassMetrics,
    ClassTotals,
    RegressionMetrics,
    class_metrics,
    class_totals,
    one_vs_rest,
)
from models.features.base import LARGEST

_RANK_BINS = 2048
"""The ROC and precision-recall curves are drawn from so many bins of the scores, shared among the classes."""
_FEWEST_RANK_BINS = 256
_WIDEST_LOGIT = 37.0
"""Past this, a probability rounds to 1."""
_SCALARS = 4
_ENTRY = np.dtype([("place", "<u4"), ("value", "<f8")])


@dataclass(frozen=True)
class ClassSums:
    numbers: Floats
    """The array holds four scalars, the confusion tables, and the rows by [class, outcome, rank bin]."""

    @classmethod
    def of(cls, scores: Labelled, verdicts: Verdicts) -> Self:
        totals = class_totals(scores, verdicts)
        columns = list(one_vs_rest(scores))
        bins = _rank_bins(len(columns))
        ranks = [
            np.bincount(positive * bins + _rank_bin(probability, bins), minlength=2 * bins)
            for probability, positive in columns
        ]
        scalars = [totals.weight, totals.right, totals.log_loss, totals.brier]
        return cls(np.concatenate([scalars, totals.tables.ravel(), *ranks]))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        entries = np.frombuffer(data, _ENTRY)
        numbers = np.zeros(entries["place"][-1] + 1)
        numbers[entries["place"]] = entries["value"]
        return cls(numbers)

    def to_bytes(self) -> bytes:
        """Most numbers are zero, and are left out. The last is always there, to tell how many there are."""
        places = np.append(np.flatnonzero(self.numbers[:-1]), len(self.numbers) - 1)
        entries = np.empty(len(places), _ENTRY)
        entries["place"] = places
        entries["value"] = self.numbers[places]
        return entries.tobytes()

    @property
    def rows(self) -> int:
        return int(self.numbers[0])

    def __add__(self, other: Self) -> Self:
        return type(self)(self.numbers + other.numbers)

    def __neg__(self) -> Self:
        return type(self)(-self.numbers)

    def metrics(self, policy: Policy) -> ClassMetrics:
        count = len(policy.classes)
        shape = (count, 2, 3) if policy.per_label else (1, count, count + 1)
        scalars, tables, ranks = np.split(self.numbers, [_SCALARS, _SCALARS + math.prod(shape)])
        weight, right, log_loss, brier = scalars.tolist()
        totals = ClassTotals(self.rows, weight, right, log_loss, brier, tables.astype(int).reshape(shape))
        columns = 1 if count == 2 and not policy.per_label else count
        return class_metrics(totals, _sweeps(ranks.reshape(columns, -1)), policy)


@dataclass(frozen=True)
class RegressionSums:
    """The sums are exact, so that a mistyped label of 1e15 leaves no trace once it has been corrected."""

    terms: tuple[Fraction, ...]
    """The sums are the number of rows, Σ|error|, Σerror², Σy and Σy²."""

    @classmethod
    def of(cls, scores: Labelled) -> Self:
        actual = np.clip(np.asarray(scores.actual, float), -LARGEST, LARGEST)
        errors = np.abs(scores.predicted - actual)
        # Each half has at most 26 bits, so products of halves are not rounded (Veltkamp's splitting).
        scaled = actual * (2**27 + 1)
        high = scaled - (scaled - actual)
        low = actual - high
        squares = np.concatenate([high * high, 2 * high * low, low * low])
        return cls((Fraction(len(actual)), *map(_exact_sum, (errors, errors * errors, actual, squares))))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls(tuple(map(Fraction, data.decode().split())))

    def to_bytes(self) -> bytes:
        return " ".join(map(str, self.terms)).encode()

    @property
    def rows(self) -> int:
        return int(self.terms[0])

    def __add__(self, other: Self) -> Self:
        return type(self)(tuple(one + two for one, two in zip(self.terms, other.terms, strict=True)))

    def __neg__(self) -> Self:
        return type(self)(tuple(-term for term in self.terms))

    def metrics(self) -> RegressionMetrics:
        mae, mse, mean, mean_square = (term / self.rows for term in self.terms[1:])
        variance = float(mean_square - mean**2)
        r2 = 1 - float(mse) / variance if variance > 0 else None
        return RegressionMetrics(self.rows, float(mse), math.sqrt(mse), float(mae), r2)


MetricSums: TypeAlias = ClassSums | RegressionSums


def _rank_bins(columns: int) -> int:
    return max(_RANK_BINS // columns, _FEWEST_RANK_BINS)


def _rank_bin(probability: Floats, bins: int) -> Integers:
    """The bins are even in asinh(logit), so that rare events and weak models both spread over many."""
    reach = math.asinh(_WIDEST_LOGIT)
    places = (np.arcsinh(logit(probability)) + reach) * (bins / (2 * reach))
    return np.asarray(np.clip(places, 0, bins - 1).astype(np.intp))


def _sweeps(ranks: Floats) -> Iterator[Sweep]:
    """Each bin stands for a negative and a positive row, which weigh as much as all that fell into it."""
    bins = ranks.shape[1] // 2
    scores = np.tile(np.arange(bins) / bins, 2)
    positive = np.repeat([False, True], bins)
    return (sweep(scores, positive, weights) for weights in ranks)


def _exact_sum(values: Floats) -> Fraction:
    """`fsum` rounds only its result, so what it leaves is summed again until nothing is left."""
    remaining = values.tolist()
    total = Fraction()
    while part := math.fsum(remaining):
        total += Fraction(part)
        remaining.append(-part)
    return total
