"""Metrics say how good predictions are. Sample weights count as repeated rows, and None means undefined."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.arrays import Flags, Floats, Integers
from models.decisions.policies.base import UNDECIDED, Policy, Verdicts
from models.decisions.sweep import ConfusionCounts, Sweep, sweep
from models.evaluation.labelled import Labelled
from models.families.base import Family
from models.families.tweedie import Tweedie
from models.labels import Label

Count: TypeAlias = int | float
"""A count is a number of rows, or their weight."""

_LEAST = float(np.finfo(float).eps)
"""A probability counts as at least this, so that one sure mistake leaves the log loss finite."""


@dataclass(frozen=True)
class RegressionMetrics:
    rows: int
    mse: float | None
    rmse: float | None
    mae: float | None
    r2: float | None


@dataclass(frozen=True)
class DevianceMetrics(RegressionMetrics):
    """`deviance` is the mean deviance, and `d2` the share of it that is explained.

    The model is compared with one mean for all rows, or with one rate if they have exposures.
    """

    deviance: float | None
    d2: float | None


@dataclass(frozen=True)
class ClassReport:
    """A report is about one class against the rest, or about one label."""

    label: Label
    support: Count
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None


@dataclass(frozen=True)
class ClassMetrics:
    """Two classes have the metrics of the positive one. More classes, or labels, have the mean over them.

    `confusion` is [true][predicted] in the order of `classes`; for multi-label, a table for each label.
    `undecided` counts the rows that a softmax was too unsure of, which are in no cell and count as wrong.
    """

    rows: int
    accuracy: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None
    log_loss: float | None
    brier: float | None
    confusion: list[list[Count]] | list[list[list[Count]]]
    undecided: Count
    per_class: list[ClassReport]


Metrics: TypeAlias = DevianceMetrics | RegressionMetrics | ClassMetrics


@dataclass(frozen=True)
class ClassTotals:
    """These totals are all that a classifier's metrics need of its rows, except for their ranking."""

    rows: int
    weight: float
    right: float
    """The rows that were decided rightly, in every label if there are several, have this weight."""
    log_loss: float
    brier: float
    tables: Floats
    """The shape is [tables, true, predicted], with one table, or one for each label."""


def measure(scores: Labelled, policy: Policy | None, verdicts: Verdicts | None = None) -> Metrics:
    """At least one row must have weight. `verdicts` are those that were given, if not the policy's own."""
    if policy is None:
        return _regression(scores)
    totals = class_totals(scores, policy.decide(scores.predicted) if verdicts is None else verdicts)
    sweeps = (sweep(*column, scores.weights) for column in one_vs_rest(scores))
    return class_metrics(totals, sweeps, policy)


def measure_model(scores: Labelled, family: Family, policy: Policy | None) -> Metrics:
    """A family with a log link adds its deviance to the metrics of a regression."""
    metrics = measure(scores, policy)
    if not isinstance(family, Tweedie):
        return metrics
    actual = np.asarray(scores.actual, float)
    exposures = np.ones(len(actual)) if scores.exposures is None else scores.exposures
    rate = family.best_rate(actual, exposures, scores.weights)
    deviance = _mean(family.unit_deviance(actual, scores.predicted), scores.weights)
    null_deviance = _mean(family.unit_deviance(actual, rate * exposures), scores.weights)
    explained = (
        defined(1 - deviance / null_deviance) if null_deviance > 0 and np.ptp(actual / exposures) else None
    )
    return DevianceMetrics(**vars(metrics), deviance=defined(deviance), d2=explained)


def one_vs_rest(scores: Labelled) -> Iterator[tuple[Floats, Flags]]:
    """Each class or label has its probabilities, and whether it was so. Of two classes, one will do."""
    predicted = scores.predicted
    for at in range(predicted.shape[1]):
        if scores.is_multilabel:
            yield predicted[:, at], scores.actual[:, at] == 1
        elif at or predicted.shape[1] > 2:
            yield predicted[:, at], scores.actual == at


def class_totals(scores: Labelled, verdicts: Verdicts) -> ClassTotals:
    predicted = scores.predicted
    weights = scores.weights
    rows, count = predicted.shape
    if scores.is_multilabel:
        truth = scores.actual.astype(bool)
        tables = [confusion(truth[:, at].astype(np.intp), verdicts[:, at], 2, weights) for at in range(count)]
        right = _total((verdicts == truth).all(axis=1), weights)
        given = np.where(truth, predicted, 1 - predicted)
    else:
        actual = np.asarray(scores.actual, np.int32)
        tables = [confusion(actual, verdicts, count, weights)]
        right = float(tables[0].trace())
        given = predicted[np.arange(rows), actual]
    is_binary = scores.is_multilabel or count == 2
    brier = _total(
        (1 - given) ** 2 if is_binary else np.vecdot(predicted, predicted) - 2 * given + 1, weights
    )
    log_loss = -_total(np.log(np.maximum(given, _LEAST)), weights)
    return ClassTotals(rows, float(tables[0].sum()), right, log_loss, brier, np.array(tables))


def class_metrics(totals: ClassTotals, sweeps: Iterator[Sweep], policy: Policy) -> ClassMetrics:
    """`sweeps` are of the columns that `one_vs_rest` gives."""
    classes = policy.classes
    is_multilabel = policy.per_label
    is_binary = len(classes) == 2 and not is_multilabel
    rankings = _rankings_of_both(next(sweeps)) if is_binary else list(map(_ranking, sweeps))
    reports = [
        _report(label, *((totals.tables[at], 1) if is_multilabel else (totals.tables[0], at)), *rankings[at])
        for at, label in enumerate(classes)
    ]
    decided = totals.tables[:, :, :UNDECIDED]
    return ClassMetrics(
        rows=totals.rows,
        accuracy=defined(totals.right / totals.weight),
        **_averages(reports[1:] if is_binary else reports),
        log_loss=totals.log_loss / totals.weight,
        brier=totals.brier / totals.weight,
        confusion=(decided if is_multilabel else decided[0]).tolist(),
        undecided=totals.tables[0, :, UNDECIDED].sum().item(),
        per_class=reports,
    )


def defined(value: SupportsFloat) -> float | None:
    return float(value) if math.isfinite(value) else None


def roc_auc(swept: Sweep) -> float | None:
    hits = swept.true_positives
    pairs = swept.positives * swept.negatives
    return float(swept.steps[0] @ (hits[1:] + hits[:-1])) / (2 * pairs) if pairs else None


def average_precision(swept: Sweep) -> float | None:
    return float(swept.steps[1] @ swept.precision[1:]) / swept.positives if swept.positives else None


@np.errstate(over="ignore", invalid="ignore")
def _regression(scores: Labelled) -> RegressionMetrics:
    actual = np.asarray(scores.actual, float)
    weights = scores.weights
    errors = scores.predicted - actual  # Worked on in place: with millions of rows, new arrays are the cost.
    mae = _mean(np.abs(errors, out=errors), weights)
    mse = _mean(np.square(errors, out=errors), weights)
    deviations = np.subtract(actual, _mean(actual, weights), out=errors)
    variance = _mean(np.square(deviations, out=deviations), weights)
    r2 = defined(1 - mse / variance) if variance and np.ptp(actual) else None
    return RegressionMetrics(len(actual), defined(mse), defined(math.sqrt(mse)), defined(mae), r2)


def confusion(actual: Integers, verdicts: Flags | Integers, count: int, weights: Floats | None) -> Floats:
    """The table is [true, predicted], with a last column for the undecided."""
    cells = actual * np.intp(count + 1) + np.where(verdicts == UNDECIDED, count, verdicts)
    table: NDArray[Any] = np.bincount(cells, weights, count * (count + 1))
    return table.reshape(count, count + 1)


def _report(label: Label, table: Floats, at: int, area: float | None, average: float | None) -> ClassReport:
    hits = table[at, at]
    support = table[at].sum().item()
    counts = ConfusionCounts(hits, table[:, at].sum() - hits, support, table.sum() - support)
    return ClassReport(
        label, support, defined(counts.precision), defined(counts.recall), defined(counts.f1), area, average
    )


def _averages(reports: list[ClassReport]) -> dict[str, float | None]:
    """A class that occurs and is never predicted has a precision of 0 here: to skip it would flatter."""
    met = [report for report in reports if report.f1 is not None]
    averages = {}
    for name in ("precision", "recall", "f1", "roc_auc", "average_precision"):
        values = [getattr(report, name) for report in met]
        known = [value for value in values if value is not None]
        ranks = name in ("roc_auc", "average_precision")
        averages[name] = sum(known) / len(known if ranks else values) if known else None
    return averages


def _ranking(swept: Sweep) -> tuple[float | None, float | None]:
    return roc_auc(swept), average_precision(swept)


def _rankings_of_both(swept: Sweep) -> list[tuple[float | None, float | None]]:
    """The negative class's metrics come from the same sweep, read from the other end."""
    area, positive = _ranking(swept)
    purity = swept.true_negatives[:-1]
    purity /= np.maximum(swept.total - swept.flags[:-1], np.finfo(float).tiny)
    negative = float(swept.steps[0] @ purity) / swept.negatives if swept.negatives else None
    return [(area, negative), (area, positive)]


def _total(values: Floats | Flags, weights: Floats | None) -> float:
    """The values are summed over rows by weight, and averaged over labels where there are several."""
    return float(np.mean(values.sum(axis=0) if weights is None else weights @ values))


def _mean(values: Floats, weights: Floats | None) -> float:
    return float(values.mean() if weights is None else (weights @ values).mean() / weights.sum())
