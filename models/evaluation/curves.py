"""The data behind a model's charts is cut down here to what a screen can show."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Flags, Floats
from models.decisions.sweep import sweep
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import defined


@dataclass(frozen=True)
class Point:
    threshold: float
    precision: float | None
    recall: float | None
    f1: float | None
    false_positive_rate: float | None
    flag_rate: float | None


@dataclass(frozen=True)
class Bin:
    """A bin has the rows whose probability lies between `low` and `high`."""

    low: float
    high: float
    rows: float
    predicted: float
    observed: float


@dataclass(frozen=True)
class Residual:
    predicted: float
    actual: float
    residual: float


Events = tuple[Floats, Flags, Floats | None]
"""Events are probabilities, whether each came true, and their weights."""


def events(scores: Labelled, label: int | None) -> Events:
    """A named class or label stands against the rest.

    With none named, a multi-label model's labels are pooled, and otherwise the event is that the likeliest
    class is the true one.
    """
    predicted = scores.predicted
    actual = scores.actual
    if label is not None:
        happened = actual[:, label] == 1 if scores.is_multilabel else actual == label
        return predicted[:, label], happened, scores.weights
    if scores.is_multilabel:
        pooled = None if scores.weights is None else scores.weights.repeat(predicted.shape[1])
        return predicted.ravel(), actual.ravel() == 1, pooled
    return predicted.max(axis=1), predicted.argmax(axis=1) == actual, scores.weights


def curve(events: Events, most: int) -> list[Point]:
    """The points are exact, at the scores themselves: all of them, or `most` spread along the curves."""
    swept = sweep(*events)
    measures = [
        swept.thresholds,
        swept.precision,
        swept.recall,
        swept.f1,
        swept.false_positive_rate,
        swept.flag_rate,
    ]
    chosen = np.arange(len(swept.thresholds))
    if len(chosen) > most:
        travelled = np.nan_to_num(swept.recall) + np.nan_to_num(swept.false_positive_rate) - swept.thresholds
        chosen = np.unique(travelled.searchsorted(np.linspace(travelled[0], travelled[-1], most)))
    chosen = chosen[swept.thresholds[chosen] <= 1][::-1]
    rows = np.array([measure[chosen] for measure in measures]).T.tolist()
    return [Point(threshold, *map(defined, rest)) for threshold, *rest in rows]


def calibration(events: Events, bins: int) -> list[Bin]:
    """The bins have equal widths, and the empty ones are left out."""
    probability, happened, weights = events
    weights = np.ones(len(probability)) if weights is None else weights
    places = np.minimum(probability * bins, bins - 1).astype(int)
    rows, said, seen = (np.bincount(places, weights * x, bins).tolist() for x in (1, probability, happened))
    return [
        Bin(at / bins, (at + 1) / bins, rows[at], said[at] / rows[at], seen[at] / rows[at])
        for at in range(bins)
        if rows[at]
    ]


def residuals(scores: Labelled, most: int) -> list[Residual]:
    rows = len(scores.actual)
    chosen = np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))
    pairs = zip(scores.predicted[chosen].tolist(), scores.actual[chosen].tolist(), strict=True)
    return [Residual(predicted, actual, actual - predicted) for predicted, actual in pairs]
