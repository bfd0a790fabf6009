"""Probabilities are charted in equal bins from 0 to 1."""

import numpy as np

from models.arrays import Floats, Integers

BINS = 50


def histogram(probabilities: Floats, weights: Floats | None = None) -> Floats | Integers:
    bins = np.multiply(probabilities, BINS, out=np.empty(len(probabilities), np.intp), casting="unsafe")
    counts = np.bincount(bins, weights, BINS + 1)
    counts[BINS - 1] += counts[BINS]  # The last bin also takes a probability of exactly 1.
    return counts[:BINS]
