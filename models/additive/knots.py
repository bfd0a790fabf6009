"""Knots are placed where the training rows lie, so that every stretch of a curve has rows to learn from."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from models.arrays import Floats, Integers
from models.features import AnyFeature
from models.features.axis import CYCLES, Axis, DatePart, Spline
from models.features.base import LARGEST
from models.features.category import Category
from models.features.date import Date
from models.features.number import Number

_KNOTS = (8, 80)
_KNOTS_PER_ROOT_ROW = 0.7
"""A curve has this many knots for the square root of the rows, within the range above."""
_ALL_KNOTS = (400, 800)
"""The curves share a knot for each row, within this range. A fit's time grows as the cube of their number."""
_ROWS_PER_RARE_OUTCOME = 4
"""A row with a rare outcome has the information of this many rows of a balanced table."""
_TAIL_ROWS = 10
"""A new row seldom lies further beyond the training range than this many outermost rows are spread."""
_MONTHS = 12
"""The day of the year has this many knots. More would follow the weather of the years in training."""
_PAIR_KNOTS = 12
_PAIR_LEVELS = 12
"""An axis of a pair keeps this many of a curve's knots, or of a category's levels."""
_FAINT_KNOTS = 7
"""This many are enough for the few smooth shapes of a faint pair."""
_FARTHEST = np.nextafter(LARGEST, 0)
"""A margin stops here, since no larger number can be scored."""
_CLOSEST = 1e-280
"""Knots that are nearer than this are merged."""


def most_knots(numbers: int, dates: int) -> int:
    of_date = _KNOTS[1] + _MONTHS + int(CYCLES["hour"].period + CYCLES["weekday"].period)
    return min(numbers * _KNOTS[1], _ALL_KNOTS[1]) + dates * of_date


def room_for_curves(rows: int) -> int:
    """A table that tells as much as so many rows can have this many curves."""
    return _all_knots(rows) // _KNOTS[0]


def curves(inputs: Sequence[AnyFeature], cells: Floats, rows: int, numbers: Collection[int]) -> list[Spline]:
    """The numbers at these positions get a curve each, as do a date's parts.

    The cells are a sample of a table that tells as much as so many `rows`.
    """
    count = max(min(_knot_count(rows), _all_knots(rows) // max(len(numbers), 1)), _KNOTS[0])
    splines: list[Spline] = []
    for at, number in enumerate(inputs):
        if at in numbers and isinstance(number, Number):
            knots = _with_margins(number, _knots(cells[:, at], count), cells[:, at])
            splines.append((Axis(at, knots, has_rest=number.had_missing),))
    return splines + date_curves(inputs, cells, bends=True)


def informative_rows(actual: Floats | Integers, has_rare_outcomes: bool) -> int:
    """Where most rows have one outcome, a fit learns about as much as the other rows can tell it."""
    if not has_rare_outcomes:
        return len(actual)
    table = actual.reshape(len(actual), -1)
    unusual = (table != np.median(table, axis=0)).sum(axis=0).max()
    return min(len(actual), _ROWS_PER_RARE_OUTCOME * int(unusual))


def date_curves(inputs: Sequence[AnyFeature], cells: Floats, bends: bool = False) -> list[Spline]:
    """Each date has a trend, and a curve for each of its parts that varies and has come round again.

    The rows of one day share its accidents, so a trend that `bends` has knots for its days, not its rows.
    """
    splines: list[Spline] = []
    for at, date in enumerate(inputs):
        if isinstance(date, Date):
            seconds = cells[:, at]
            days = len(np.unique(seconds // CYCLES["weekday"].unit))
            trend = _knots(np.append(seconds, date.span), _knot_count(days) if bends else 2)
            splines.append((Axis(at, trend, has_rest=date.had_missing),))
            # Without a learnt penalty, a second term for the same gaps could not be told from the first.
            parts = _parts(at, seconds, np.ptp(date.span))
            splines += [(replace(axis, has_rest=date.had_missing and bends),) for axis in parts]
    return splines


def pair_axes(inputs: Sequence[AnyFeature], splines: Sequence[Spline]) -> list[Axis]:
    """These coarse axes can be paired: one for each curve, and one for each category."""
    axes = []
    for (axis,) in splines:
        feature = inputs[axis.input]
        if isinstance(feature, Number) and feature.low is not None and feature.high is not None:
            axis = replace(
                axis,
                knots=tuple(knot for knot in axis.knots if feature.low <= knot <= feature.high) or axis.knots,
            )
        axes.append(axis if axis.part == "hour" else _thinned(axis, _PAIR_KNOTS))
    for at, category in enumerate(inputs):
        if isinstance(category, Category):
            commonest = np.argsort(-np.array(category.shares), kind="stable")[:_PAIR_LEVELS]
            axes.append(Axis(at, tuple(np.sort(commonest).astype(float).tolist()), has_rest=True))
    return axes


def coarsened(pair: Spline, inputs: Sequence[AnyFeature]) -> Spline:
    """A faint pair has no detail to show, so it keeps fewer knots."""
    return tuple(axis if inputs[axis.input].has_levels else _thinned(axis, _FAINT_KNOTS) for axis in pair)


def _thinned(axis: Axis, count: int) -> Axis:
    """The knots that are kept have evenly spaced ranks."""
    ranks = np.unique(np.linspace(0, len(axis.knots) - 1, count).round().astype(int))
    return replace(axis, knots=tuple(axis.knots[rank] for rank in ranks))


def _parts(at: int, seconds: Floats, span: float) -> Iterator[Axis]:
    part: DatePart
    for part, cycle in CYCLES.items():
        knots = _knots(cycle.of(seconds), _MONTHS if part == "day_of_year" else int(cycle.period))
        if len(knots) > 1 and span >= cycle.unit * cycle.period:
            yield Axis(at, knots, part)


def _with_margins(number: Number, knots: tuple[float, ...], values: Floats) -> tuple[float, ...]:
    """A knot beyond each end lets the curve's straight part go on a little way before it turns flat."""
    ordered = np.sort(values[~np.isnan(values)])
    if number.transform or len(np.unique(ordered)) < 2 * _TAIL_ROWS or len(knots) < 2:
        return knots
    lowest = 2 * ordered[0] - ordered[_TAIL_ROWS]
    lowest = max(lowest, 0.0) if ordered[0] >= 0 else lowest
    highest = 2 * ordered[-1] - ordered[-1 - _TAIL_ROWS]
    return _apart(np.clip([lowest, *knots, highest], -_FARTHEST, _FARTHEST))


def _apart(knots: Floats) -> tuple[float, ...]:
    return tuple(knots[np.diff(knots, prepend=-np.inf) > _CLOSEST].tolist())


def _all_knots(rows: int) -> int:
    return int(np.clip(rows, *_ALL_KNOTS))


def _knot_count(rows: int) -> int:
    return int(np.clip(_KNOTS_PER_ROOT_ROW * rows**0.5, *_KNOTS))


def _knots(values: Floats, count: int) -> tuple[float, ...]:
    """About `count` of the values become knots, among them the least and the greatest."""
    knots, repeats = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(knots) > count:
        # A repeated value counts as the root of its rows, so that a long tail of rare values has knots too.
        masses = np.sqrt(repeats)
        ranks = masses.cumsum() - masses / 2
        spread = ranks.searchsorted(np.linspace(ranks[0], ranks[-1], count))
        # A value that many rows share, such as a balance of 0, may differ from its nearest neighbours.
        common = np.flatnonzero(repeats > 2 * repeats.sum() / count)
        knots = np.unique(knots.take(np.concatenate([spread, common - 1, common, common + 1]), mode="clip"))
    return _apart(knots) or (0.0,)
