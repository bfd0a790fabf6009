"""A traffic effect is what a policy does to a sample of live traffic, whose outcomes are not known."""

from dataclasses import dataclass

from models.arrays import Flags, Floats
from models.decisions.histogram import histogram
from models.decisions.policies.base import Policy, Verdicts, differ
from models.decisions.sweep import effective_rows
from models.evaluation.intervals import Interval, share_interval


@dataclass(frozen=True)
class TrafficEffect:
    """These figures are estimated from a sample, once there are many rows."""

    rows: int
    flag_rate: float
    flip_rate: float | None
    """This share would be decided otherwise than by the current revision, if that scored these rows."""
    rates: list[float]
    """Each class or label is given to this share of the rows."""
    intervals: dict[str, Interval | None]
    histograms: list[list[float]]
    """Each threshold has a histogram of the probability that it is compared with."""


def traffic_effect(
    policy: Policy, predicted: Floats, weights: Floats, present: Verdicts | None
) -> TrafficEffect:
    """`present` is how the current revision decides the same rows."""
    decided = policy.decide(predicted)
    total = float(weights.sum())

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
