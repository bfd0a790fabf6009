"""An effect is what a policy does to rows whose outcomes are known."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial

import numpy as np

from models.arrays import Floats
from models.decisions.histogram import histogram
from models.decisions.policies.base import UNDECIDED, Verdicts, reaches
from models.decisions.policies.multiclass import MulticlassPolicy
from models.decisions.sweep import Sweep, effective_rows, sweep
from models.evaluation.intervals import Interval, mean_interval, share_interval
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import confusion, defined
from models.labels import Label


@dataclass(frozen=True)
class Prices:
    false_positive: float = 1.0
    false_negative: float = 1.0


@dataclass(frozen=True)
class Outcomes:
    """These follow from one threshold. Counts are weighted, `cost` is a row's mean, and intervals are 95%."""

    label: Label
    rows: float
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float
    confusion: list[list[float]]
    precision: float | None
    recall: float | None
    f1: float | None
    accuracy: float | None
    flag_rate: float | None
    cost: float
    costs: Prices
    intervals: dict[str, Interval | None]
    histograms: dict[str, list[float]]
    """The "negative" and the "positive" rows each have their scores in equal bins from 0 to 1."""


@dataclass(frozen=True)
class LabelOutcomes:
    rows: int
    labels: list[Outcomes]


@dataclass(frozen=True)
class PerClass:
    label: Label
    precision: float | None
    recall: float | None
    intervals: dict[str, Interval | None]


@dataclass(frozen=True)
class ClassOutcomes:
    """A softmax's `accuracy` and `cost` are of the rows answered, and `flag_rate` is the share undecided."""

    rows: float
    confusion: list[list[float]]
    undecided: float
    flag_rate: float
    accuracy: float | None
    cost: float | None
    per_class: list[PerClass]
    intervals: dict[str, Interval | None]
    histograms: dict[str, list[float]]
    """The confidence is binned apart for rows whose likeliest class is "right", and "wrong"."""


@dataclass(frozen=True)
class SweptScores:
    """These labelled rows keep whatever every threshold that is tried on them has in common."""

    scores: Labelled

    @cached_property
    def sweeps(self) -> list[Sweep]:
        """Two classes have one sweep, and a multi-label model has one for each label."""
        predicted = self.scores.predicted
        actual = self.scores.actual
        weights = self.scores.weights
        if actual.ndim == 1:
            return [sweep(predicted[:, 1], actual == 1, weights)]
        return [sweep(p, truth == 1, weights) for p, truth in zip(predicted.T, actual.T, strict=True)]

    def outcomes(self, at: int, label: Label, threshold: float, prices: Prices) -> Outcomes:
        swept = self.sweeps[at]
        counts = swept.at(threshold)
        rows = sum(swept.effective_rows)
        table = np.array(
            [[counts.true_negatives, counts.false_positives], [counts.false_negatives, counts.true_positives]]
        )
        price_table = np.array([[0, prices.false_positive], [prices.false_negative, 0]])
        return Outcomes(
            label=label,
            rows=counts.total,
            true_positives=float(counts.true_positives),
            false_positives=float(counts.false_positives),
            false_negatives=float(counts.false_negatives),
            true_negatives=float(counts.true_negatives),
            confusion=table.tolist(),
            precision=defined(counts.precision),
            recall=defined(counts.recall),
            f1=defined(counts.f1),
            accuracy=defined(counts.accuracy),
            flag_rate=defined(counts.flag_rate),
            cost=float(np.average(price_table, weights=table)),
            costs=prices,
            intervals={
                "precision": share_interval(
                    float(counts.precision), swept.flagged_rows[swept.place(threshold)]
                ),
                "recall": share_interval(float(counts.recall), swept.effective_rows[1]),
                "accuracy": share_interval(float(counts.accuracy), rows),
                "flag_rate": share_interval(float(counts.flag_rate), rows),
                "cost": mean_interval(price_table, table, rows),
            },
            histograms=self._histograms[at],
        )

    def class_outcomes(self, policy: MulticlassPolicy, costs: Floats) -> ClassOutcomes:
        actual = np.asarray(self.scores.actual, np.intp)
        count = len(policy.classes)
        sure = reaches(self._confidence, np.array(policy.threshold))
        decided = np.where(sure, self._answers(replace(policy, threshold=0.0)), UNDECIDED)
        full = confusion(actual, decided, count, self.scores.weights)
        table = full[:, :count]
        total = float(full.sum())
        undecided = float(full[:, UNDECIDED].sum())
        answered = float(table.sum())

        def share(part: float, whole: float) -> tuple[float | None, Interval | None]:
            rate = min(float(part / whole), 1.0) if whole else None
            return rate, None if rate is None else share_interval(rate, whole * self._rows_a_unit)

        per_class = []
        for at, label in enumerate(policy.classes):
            precision = share(table[at, at], table[:, at].sum())
            recall = share(table[at, at], full[at].sum())
            spans = {"precision": precision[1], "recall": recall[1]}
            per_class.append(PerClass(label, precision[0], recall[0], spans))
        accuracy, accuracy_interval = share(table.trace(), answered)
        return ClassOutcomes(
            rows=total,
            confusion=table.tolist(),
            undecided=undecided,
            flag_rate=undecided / total,
            accuracy=accuracy,
            cost=float(np.average(costs, weights=table)) if answered else None,
            per_class=per_class,
            intervals={
                "accuracy": accuracy_interval,
                "flag_rate": share(undecided, total)[1],
                "cost": mean_interval(costs, table, answered * self._rows_a_unit),
            },
            histograms=self._confidence_histograms,
        )

    @cached_property
    def _histograms(self) -> list[dict[str, list[float]]]:
        return [
            {
                side: histogram(swept.thresholds[1:], steps).tolist()
                for side, steps in zip(("negative", "positive"), swept.steps, strict=True)
            }
            for swept in self.sweeps
        ]

    @cached_property
    def _confidence(self) -> Floats:
        return np.asarray(self.scores.predicted.max(axis=1))

    @cached_property
    def _answers(self) -> Callable[[MulticlassPolicy], Verdicts]:
        """A slider moves the least confidence, and leaves each row's best class as it is."""
        return lru_cache(maxsize=2)(partial(MulticlassPolicy.decide, probabilities=self.scores.predicted))

    @cached_property
    def _confidence_histograms(self) -> dict[str, list[float]]:
        weights = self.scores.weights
        right = self.scores.predicted.argmax(axis=1) == self.scores.actual
        return {
            side: histogram(self._confidence, rows * (1.0 if weights is None else weights)).tolist()
            for side, rows in (("right", right), ("wrong", ~right))
        }

    @cached_property
    def _rows_a_unit(self) -> float:
        weights = self.scores.weights
        return 1.0 if weights is None else effective_rows(weights) / float(weights.sum())
