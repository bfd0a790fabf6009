"""A sweep counts exactly what every threshold would flag. Tied scores move together, as in serving."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.arrays import Flags, Floats
from models.decisions.policies.base import reaches


@dataclass(frozen=True)
class ConfusionCounts:
    """Weighted counts of outcomes, an entry for each threshold. A measure is NaN where it is undefined."""

    true_positives: Floats
    false_positives: Floats
    positives: float
    negatives: float

    @property
    def false_negatives(self) -> Floats:
        return self.positives - self.true_positives

    @property
    def true_negatives(self) -> Floats:
        return self.negatives - self.false_positives

    @property
    def flags(self) -> Floats:
        return self.true_positives + self.false_positives

    @property
    def total(self) -> float:
        return self.positives + self.negatives

    @property
    def precision(self) -> Floats:
        return _ratio(self.true_positives, self.flags)

    @property
    def recall(self) -> Floats:
        return _ratio(self.true_positives, self.positives)

    @property
    def false_positive_rate(self) -> Floats:
        return _ratio(self.false_positives, self.negatives)

    @property
    def flag_rate(self) -> Floats:
        return _ratio(self.flags, self.total)

    @property
    def accuracy(self) -> Floats:
        return _ratio(self.true_positives + self.true_negatives, self.total)

    @property
    def balanced_accuracy(self) -> Floats:
        return (self.recall + 1 - self.false_positive_rate) / 2

    @property
    def mcc(self) -> Floats:
        covariance = self.true_positives * self.negatives - self.false_positives * self.positives
        variances = self.flags * (self.false_negatives + self.true_negatives)
        return _ratio(covariance, np.sqrt(variances * self.positives * self.negatives))

    @property
    def f1(self) -> Floats:
        return self.f_beta(1.0)

    def f_beta(self, beta: float) -> Floats:
        return _ratio((1 + beta**2) * self.true_positives, beta**2 * self.positives + self.flags)


@dataclass(frozen=True)
class Sweep(ConfusionCounts):
    thresholds: Floats
    """The thresholds fall: the first is just above every score, and each distinct score follows."""
    effective_rows: tuple[float, float]
    """The negatives, and the positives, are worth so many rows of equal weight."""

    def at(self, threshold: float) -> ConfusionCounts:
        """The counts at any one threshold are 0-d arrays."""
        reached = self.place(threshold)
        return ConfusionCounts(
            self.true_positives[reached], self.false_positives[reached], self.positives, self.negatives
        )

    def place(self, threshold: float) -> int:
        """The entry at this position flags the same rows as `threshold`."""
        return int(np.count_nonzero(reaches(self.thresholds[1:], threshold)))

    @cached_property
    def flagged_rows(self) -> Floats:
        """Each threshold's flags are worth so many rows of equal weight, as evidence of its precision."""
        negatives, positives = self.effective_rows
        # A row's mean weight is its class's total over its effective rows; an absent class has none.
        squares = self.false_positives * (self.negatives / (negatives or 1))
        squares += self.true_positives * (self.positives / (positives or 1))
        return _ratio(self.flags**2, squares)

    @cached_property
    def steps(self) -> tuple[Floats, Floats]:
        """Each distinct score has this weight of negatives, and this weight of positives."""
        return np.diff(self.false_positives), np.diff(self.true_positives)


def sweep(probability: Floats, positive: Flags, weights: Floats | None = None) -> Sweep:
    """`probability` must not be negative or NaN. Rows that weigh nothing are left out."""
    scores, misses, hits = _ranked(probability, positive.astype(bool, copy=False), weights)
    effective = effective_rows(misses), effective_rows(hits)
    kept = np.append(scores[:-1] != scores[1:], True)  # The last of each tie.
    thresholds = scores[kept]
    del scores  # At ten million rows, these arrays are the peak of a training job's memory.
    false = np.cumsum(misses, out=misses)[kept]
    del misses
    true = np.cumsum(hits, out=hits)[kept]
    return Sweep(true, false, float(true[-1]), float(false[-1]), thresholds, effective)


def _ranked(probability: Floats, positive: Flags, weights: Floats | None) -> Iterator[Floats]:
    """This yields the falling scores, then each row's weight as a negative and as a positive, after a 0."""
    if weights is None:
        # Such floats sort as their bits do, and the spare sign bit makes room for the label: no argsort.
        keys = np.sort(np.asarray(probability, float).view(np.uint64) << 1 | positive)[::-1]
        scores = (keys >> 1).view(float)
        positive = (keys & 1).astype(bool)
        del keys
    else:
        order = np.argsort(probability)[::-1]
        order = order[weights[order] > 0]
        scores = probability[order]
        positive = positive[order]
        weights = weights[order]
        del order
    yield np.append(np.nextafter(scores[0] if scores.size else 1.0, 2.0), scores)
    del scores
    for side in (~positive, positive):
        yield np.append(0.0, side if weights is None else weights * side)


def effective_rows(weights: Floats) -> float:
    """The result is Kish's effective sample size."""
    squares = float(weights @ weights)
    return float(weights.sum()) ** 2 / squares if squares else 0.0


def _ratio(part: Floats, whole: Floats | float) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(part, whole)
