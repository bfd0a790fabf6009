"""What a decision does to a sample of live traffic, whose outcomes are not known."""

from dataclasses import dataclass

from models.arrays import Flags, Floats
from models.decisions.histogram import histogram
from models.decisions.policies.base import Policy, Verdicts, differ
from models.decisions.sweep import effective_rows
from models.evaluation.intervals import Interval, share_interval


@dataclass(frozen=True)
class TrafficEffect:
    """Estimated from a sample, once there are many rows."""

    rows: int
    flag_rate: float
    flip_rate: float | None
    """The share that would be decided otherwise than by the current revision, if that scored these rows."""
    rates: list[float]
    """The share given each class or label."""
    intervals: dict[str, Interval | None]
    histograms: list[list[float]]
    """Of the score that each threshold is held against."""


def traffic_effect(
    policy: Policy, predicted: Floats, weights: Floats, present: Verdicts | None
) -> TrafficEffect:
    """`present` is how the current revision decides the same rows."""
    decided, total = policy.decide(predicted), float(weights.sum())

    def rate(rows: Flags) -> float:
        return min(float(weights @ rows) / total, 1.0)

    flag_rate = rate(policy.flags(decided))
    return TrafficEffect(
        rows=round(total),
        flag_rate=flag_rate,
        flip_rate=None if present is None else rate(differ(decided, present)),
        rates=(policy.count(decided, weights) / total).tolist(),
        intervals={"flag_rate": share_interval(flag_rate, effective_rows(weights))},
        histograms=[histogram(scores, weights).tolist() for scores in policy.compared(predicted).T],
    )
