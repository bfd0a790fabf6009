"""How good scores are, given the outcomes. Sample weights count as repeated rows; undefined is None."""

from dataclasses import dataclass
from typing import TypeAlias

from models.model import Label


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
    support: float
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
    confusion: list[list[float]] | list[list[list[float]]]
    undecided: float
    per_class: list[ClassReport]


Metrics: TypeAlias = RegressionMetrics | ClassMetrics
