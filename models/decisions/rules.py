"""Each rule works a threshold out, from what mistakes cost or from a sweep of scores."""

import math
from bisect import bisect_left
from typing import Literal, TypeAlias

import numpy as np

from models.arrays import Flags, Floats
from models.decisions.sweep import Sweep
from models.errors import Refusal
from models.evaluation.intervals import assured

Measure: TypeAlias = Literal["f1", "f_beta", "accuracy", "balanced_accuracy", "mcc"]

FEWEST_ROWS = 10
"""Of each outcome. A choice made on fewer is noise."""


def break_even(false_positive: float, false_negative: float, odds_factor: float = 1.0) -> float:
    """Here flagging and passing cost the same. Class weights scaled the odds by `odds_factor`."""
    return false_positive * odds_factor / (false_positive * odds_factor + false_negative)


def without_class_weights(costs: Floats, class_weights: tuple[float, ...]) -> Floats:
    """A softmax's [true, predicted] costs are divided by the weight that the fit gave each true class."""
    weights = np.array(class_weights or (1.0,))[:, None]
    return costs / np.where(weights > 0, weights, np.inf)


def cheapest(swept: Sweep, false_positive: float, false_negative: float) -> float:
    _require_both_outcomes(swept)
    cost = false_positive * swept.false_positives + false_negative * swept.false_negatives
    return _amid_gap(swept, _best(swept, -cost))


def maximize(swept: Sweep, measure: Measure, beta: float = 1.0) -> float:
    _require_both_outcomes(swept)
    merit = swept.f_beta(beta) if measure == "f_beta" else getattr(swept, measure)
    return _amid_gap(swept, _best(swept, merit))


def min_recall(swept: Sweep, least: float, confidence: float | None = None) -> float:
    _require_both_outcomes(swept)
    recalls = swept.recall
    positives = swept.effective_rows[1]

    def is_met(at: int) -> bool:
        return bool(_reaches(recalls[at : at + 1], np.array([positives]), least, confidence)[0])

    # Recall only rises as the threshold falls, and so does the certainty that it is enough.
    met = np.arange(len(recalls)) >= bisect_left(range(len(recalls)), True, key=is_met)
    if confidence and not met.any():
        needed = f"{math.ceil(math.log(1 - confidence, least)):,}" if least < 1 else "infinitely many"
        surest = math.floor(1000 * (1 - confidence) ** (1 / positives)) / 1000
        raise Refusal(
            "rule_unmet",
            f"A recall of {least:g} at confidence {confidence:g} takes {needed} positive rows, "
            f"and there are {positives:,.0f}. Ask for a recall of at most {surest:g}, or less confidence.",
        )
    return float(swept.thresholds[_best(swept, swept.precision, met)])


def min_precision(swept: Sweep, least: float, confidence: float | None = None) -> float:
    _require_both_outcomes(swept)
    enough = swept.flagged_rows.round() >= FEWEST_ROWS
    met = enough & _reaches(swept.precision, swept.flagged_rows, least, confidence)
    if not met.any():
        at = _best(swept, swept.precision, enough)
        wanted, remedy = (f" at confidence {confidence:g}", " or confidence") if confidence else ("", "")
        raise Refusal(
            "rule_unmet",
            f"No threshold that flags {FEWEST_ROWS} rows or more has a precision of {least:g}{wanted}. "
            f"The highest is {swept.precision[at]:.4g}, among the {swept.flagged_rows[at]:,.0f} rows that "
            f"{swept.thresholds[at]:.4g} flags. Ask for less precision{remedy}, or train a better model.",
        )
    return float(swept.thresholds[_best(swept, swept.recall, met)])


def max_flag_rate(swept: Sweep, most: float) -> float:
    """The outcomes in `swept` play no part."""
    rows = sum(swept.effective_rows)
    needed = max(FEWEST_ROWS, math.ceil(1 / most))
    if round(rows) < needed:
        raise Refusal(
            "too_few_rows",
            f"A flag rate of {most:g} takes at least {needed:,} rows to find, and there are {rows:,.0f}. "
            'Set a threshold yourself, or choose "on" more rows.',
        )
    threshold = float(swept.thresholds[np.count_nonzero(swept.flag_rate <= most) - 1])
    if threshold > 1:
        raise Refusal(
            "rule_unmet",
            f"Even a threshold of 1 flags {swept.flag_rate[1]:.4g} of the rows, which score exactly 1. "
            "Allow that rate, or train with a stronger penalty.",
        )
    return threshold


def _reaches(shares: Floats, rows: Floats, least: float, confidence: float | None) -> Flags:
    return shares >= least if confidence is None else assured(shares, rows, least, confidence)


def _best(swept: Sweep, merit: Floats, allowed: Flags | bool = True) -> int:
    """The result is the position of the best threshold. Of equals it is the highest."""
    usable = allowed & (swept.thresholds <= 1) & ~np.isnan(merit)
    if not usable.any():
        raise Refusal("rule_unmet", "Every row has the same score, so no threshold tells them apart.")
    return int(np.where(usable, merit, -np.inf).argmax())


def _amid_gap(swept: Sweep, at: int) -> float:
    """Any threshold down to the next score flags the same rows; halfway leaves the most room for new ones."""
    high = swept.thresholds[at] if at else 1.0
    low = swept.thresholds[at + 1] if at + 1 < len(swept.thresholds) else 0.0
    halfway = (high + low) / 2
    return float(halfway if halfway > low else high)


def _require_both_outcomes(swept: Sweep) -> None:
    negatives, positives = swept.effective_rows
    if round(min(negatives, positives)) < FEWEST_ROWS:
        raise Refusal(
            "too_few_rows",
            f"This rule needs at least {FEWEST_ROWS} positive and {FEWEST_ROWS} negative rows, and there are "
            f'{positives:,.0f} and {negatives:,.0f}. Use "costs", set a threshold, or choose "on" more rows.',
        )
