"""The data behind a model's charts, cut down to what a screen can show."""

from dataclasses import dataclass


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
    """The rows whose probability lies between `low` and `high`."""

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
