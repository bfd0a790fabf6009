"""An input's importance is the mean size of its contribution to the score."""

import numpy as np

from models.arrays import Floats, weighted_sum
from models.evaluation.explanation import Explainer
from models.features.reading import Reading
from models.model import Model

_MOST_ROWS = 10_000
_FEWEST_ROWS = 100
_MOST_CONTRIBUTIONS = 2_000_000
"""Fewer rows are read for a wide model, so that this costs little beside its fit."""


def importance(model: Model, sample: Reading, weights: Floats | None) -> Floats:
    """The [inputs] sizes are averaged over the outputs, and over the first rows of a shuffled sample."""
    affordable = _MOST_CONTRIBUTIONS // (len(model.intercept) * len(model.encoder.components))
    rows = np.arange(min(len(sample.cells), _MOST_ROWS, max(affordable, _FEWEST_ROWS)))
    sizes = np.abs(Explainer(model).contributions(sample.take(rows)))
    weights = np.ones(len(rows)) if weights is None else weights[rows]
    return np.asarray(weighted_sum(sizes, weights / weights.sum()).mean(axis=0))
