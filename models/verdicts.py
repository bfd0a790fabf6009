"""Summing up many decisions whose outcomes are not known."""

from typing import TypeAlias

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.decision import UNDECIDED, Decision
from models.model import Kind

Verdicts: TypeAlias = Flags | Integers
"""As `Decision.decide` gives them."""

BINS = 50
"""Of a score histogram, evenly from 0 to 1."""


def gauged(decision: Decision, probabilities: Floats) -> Floats:
    """[rows, thresholds]: the scores that are held against the thresholds."""
    if decision.kind == "softmax":
        return np.asarray(probabilities.max(axis=1, keepdims=True))
    return probabilities[:, 1:] if decision.kind == "logistic" else probabilities


def histogram(scores: Floats, weights: Floats | None = None) -> Floats | Integers:
    bins = np.multiply(scores, BINS, out=np.empty(len(scores), np.intp), casting="unsafe")
    counts = np.bincount(bins, weights, BINS + 1)
    counts[BINS - 1] += counts[BINS]  # A score of exactly 1.
    return counts[:BINS]


def flags(kind: Kind, verdicts: Verdicts) -> Flags:
    """The rows that the threshold picks out: positive, given any label, or too unsure to be answered."""
    if kind == "softmax":
        return np.equal(verdicts, UNDECIDED)
    return _any_in_row(verdicts)


def spread(decision: Decision, verdicts: Verdicts, weights: Floats | None = None) -> Floats | Integers:
    """How many rows got each class or label."""
    if decision.kind == "logistic" and weights is None:
        positives = np.count_nonzero(verdicts)
        return np.array([len(verdicts) - positives, positives])
    if decision.kind == "multilabel":
        return verdicts.sum(axis=0) if weights is None else weights @ verdicts
    return np.bincount(verdicts + 1, weights, len(decision.classes) + 1)[1:]


def differ(one: Verdicts, other: Verdicts) -> Flags:
    return _any_in_row(one != other)


def _any_in_row(marks: Verdicts) -> Flags:
    return np.asarray(marks.any(axis=1) if marks.ndim > 1 else marks, bool)
