"""How good scores are, given the outcomes. Sample weights count as repeated rows; undefined is None."""

import math
from dataclasses import dataclass
from typing import Any, SupportsFloat, TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.arrays import Flags, Floats, Integers
from models.decision import UNDECIDED, Decision
from models.labelled import Labelled
from models.model import Label
from models.sweep import Counts, Sweep, sweep

Count: TypeAlias = int | float
"""Rows, or their weight."""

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
class ClassReport:
    """One class against the rest, or one label."""

    label: Label
    support: Count
    precision: float | None
    recall: float | None
    f1: float | None
    roc_auc: float | None
    average_precision: float | None


@dataclass(frozen=True)
class ClassMetrics:
    """Those of the positive class for `logistic`; otherwise the mean over the classes or labels.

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


Metrics: TypeAlias = RegressionMetrics | ClassMetrics


def measure(scores: Labelled, decision: Decision | None) -> Metrics:
    """Of at least one row that has weight. A regression has no decision."""
    if decision is None:
        return _regression(scores)
    return _labels(scores, decision) if decision.kind == "multilabel" else _classes(scores, decision)


def defined(value: SupportsFloat) -> float | None:
    return float(value) if math.isfinite(value) else None


def roc_auc(swept: Sweep) -> float | None:
    hits, pairs = swept.true_positives, swept.positives * swept.negatives
    return float(swept.steps[0] @ (hits[1:] + hits[:-1])) / (2 * pairs) if pairs else None


def average_precision(swept: Sweep) -> float | None:
    return float(swept.steps[1] @ swept.precision[1:]) / swept.positives if swept.positives else None


@np.errstate(over="ignore", invalid="ignore")
def _regression(scores: Labelled) -> RegressionMetrics:
    actual, weights = np.asarray(scores.actual, float), scores.weights
    errors = scores.predicted - actual  # Worked on in place: with millions of rows, new arrays are the cost.
    mae = _mean(np.abs(errors, out=errors), weights)
    mse = _mean(np.square(errors, out=errors), weights)
    deviations = np.subtract(actual, _mean(actual, weights), out=errors)
    variance = _mean(np.square(deviations, out=deviations), weights)
    r2 = defined(1 - mse / variance) if variance and np.ptp(actual) else None
    return RegressionMetrics(len(actual), defined(mse), defined(math.sqrt(mse)), defined(mae), r2)


def _classes(scores: Labelled, decision: Decision) -> ClassMetrics:
    predicted, actual, weights = scores.predicted, np.asarray(scores.actual, np.int32), scores.weights
    count = len(decision.classes)
    table = confusion(actual, decision.decide(predicted), count, weights)
    if count == 2:
        rankings = _rankings_of_both(sweep(predicted[:, 1], actual == 1, weights))
    else:
        rankings = [_ranking(sweep(predicted[:, at], actual == at, weights)) for at in range(count)]
    reports = [_report(label, table, at, *rankings[at]) for at, label in enumerate(decision.classes)]
    given = predicted[np.arange(len(actual)), actual]
    squares = (1 - given) ** 2 if count == 2 else np.vecdot(predicted, predicted) - 2 * given + 1
    return ClassMetrics(
        rows=len(actual),
        accuracy=defined(table.trace() / table.sum()),
        **_averages(reports[1:] if count == 2 else reports),
        log_loss=_log_loss(given, weights),
        brier=_mean(squares, weights),
        confusion=table[:, :count].tolist(),
        undecided=table[:, UNDECIDED].sum().item(),
        per_class=reports,
    )


def _labels(scores: Labelled, decision: Decision) -> ClassMetrics:
    """A row is accurate when all its labels are."""
    predicted, actual, weights = scores.predicted, scores.actual.astype(bool), scores.weights
    verdicts = decision.decide(predicted)
    tables, reports = [], []
    for at, label in enumerate(decision.classes):
        table = confusion(actual[:, at].astype(np.intp), verdicts[:, at], 2, weights)
        tables.append(table[:, :2].tolist())
        reports.append(_report(label, table, 1, *_ranking(sweep(predicted[:, at], actual[:, at], weights))))
    given = np.where(actual, predicted, 1 - predicted)
    return ClassMetrics(
        rows=len(actual),
        accuracy=_mean((verdicts == actual).all(axis=1).astype(float), weights),
        **_averages(reports),
        log_loss=_log_loss(given, weights),
        brier=_mean((1 - given) ** 2, weights),
        confusion=tables,
        undecided=0,
        per_class=reports,
    )


def confusion(actual: Integers, verdicts: Flags | Integers, count: int, weights: Floats | None) -> Floats:
    """[true, predicted], with a last column for the undecided."""
    cells = actual * np.intp(count + 1) + np.where(verdicts == UNDECIDED, count, verdicts)
    table: NDArray[Any] = np.bincount(cells, weights, count * (count + 1))
    return table.reshape(count, count + 1)


def _report(label: Label, table: Floats, at: int, area: float | None, average: float | None) -> ClassReport:
    hits, support = table[at, at], table[at].sum().item()
    counts = Counts(hits, table[:, at].sum() - hits, support, table.sum() - support)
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
    """The negative class's come from the same sweep, read from the other end."""
    area, positive = _ranking(swept)
    purity = swept.true_negatives[:-1]
    purity /= np.maximum(swept.total - swept.flags[:-1], np.finfo(float).tiny)
    negative = float(swept.steps[0] @ purity) / swept.negatives if swept.negatives else None
    return [(area, negative), (area, positive)]


def _log_loss(given: Floats, weights: Floats | None) -> float:
    """`given` is the probability that was given to what happened."""
    return -_mean(np.log(np.maximum(given, _LEAST)), weights)


def _mean(values: Floats, weights: Floats | None) -> float:
    return float(values.mean() if weights is None else (weights @ values).mean() / weights.sum())
