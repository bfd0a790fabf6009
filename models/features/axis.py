"""An axis places one input among a few terms. A spline is one axis, or the product of two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from models import sql
from models.arrays import Floats
from models.features import AnyFeature
from models.features.base import LARGEST, MISSING_NAME
from models.features.category import Category
from models.features.date import Date
from models.features.number import Number
from models.validation import require

DatePart: TypeAlias = Literal["hour", "weekday", "day_of_year"]

_DAY = 86_400
_DATES = (-62_135_596_800, 253_402_300_800)
"""These are the seconds at which the year 1 starts and the year 9999 ends."""
_WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
_CLOSEST_KNOTS = 1e-290
"""Interpolation divides by the distance between two knots."""


class Cycle(NamedTuple):
    """A part of a date counts whole units of so many seconds from an `origin`, and repeats."""

    unit: float
    origin: float
    period: float

    def of(self, seconds: Floats) -> Floats:
        units = np.floor(seconds / self.unit) - self.origin
        return np.asarray(np.floor(units - np.floor(units / self.period) * self.period))

    def sql(self, seconds: str) -> str:
        units = f"(floor({seconds} / {self.unit}) - {self.origin})"
        return f"floor({units} - floor({units} / {self.period}) * {self.period})"


CYCLES: dict[DatePart, Cycle] = {
    "hour": Cycle(3600, 0, 24),
    "weekday": Cycle(_DAY, 4, 7),  # 1970 began four days before a Monday.
    "day_of_year": Cycle(_DAY, 0, 365.2425),  # The average year keeps within two days of the calendar.
}


@dataclass(frozen=True)
class Axis:
    """Each knot has a term. A value between two knots is shared by both, so a curve is piecewise linear.

    A value beyond the knots counts as the nearest one. A category's knots are codes, matched exactly.
    """

    input: int
    """This is the input's position in the model."""
    knots: tuple[float, ...]
    part: DatePart | None = None
    has_rest: bool = False
    """A last term is for a missing value, or for the levels of a category that have no knot."""

    @property
    def size(self) -> int:
        return len(self.knots) + self.has_rest

    def name(self, feature: AnyFeature) -> str:
        return f"{self.part}({feature.name})" if self.part else feature.name

    def values(self, feature: AnyFeature) -> list[str | float | None]:
        """Each term stands for one of these values, where None is a missing one."""
        rest = ["(other)" if feature.has_levels else None] * self.has_rest
        if self.part == "weekday":
            return [*(_WEEKDAYS[int(knot)] for knot in self.knots), *rest]
        return [*map(int if self.part else feature.value_of, self.knots), *rest]

    def term_names(self, feature: AnyFeature) -> list[str]:
        shown = (MISSING_NAME if value is None else value for value in self.values(feature))
        return [f"{self.name(feature)}={value}" for value in shown]

    def validate(self, inputs: Sequence[AnyFeature]) -> None:
        feature = inputs[self.input] if 0 <= self.input < len(inputs) else None
        if isinstance(feature, Category) and not self.part:
            fits = self.has_rest and all(knot % 1 == 0 for knot in self.knots)
            low, high = 0.0, float(len(feature.levels))
        elif isinstance(feature, Date):
            fits = True
            low, high = (0, CYCLES[self.part].period) if self.part else _DATES
        else:
            fits = isinstance(feature, Number) and not (self.part or feature.transform)
            low, high = -LARGEST, LARGEST
        require(fits, f"A spline's axis does not suit the input at position {self.input}.")
        rising = all(right - left > _CLOSEST_KNOTS for left, right in pairwise(self.knots))
        in_range = self.knots and low <= self.knots[0] and self.knots[-1] < high
        require(rising and in_range, f"The knots of the input at {self.input} must rise, within its range.")

    def sql(self, feature: AnyFeature, position: str, is_missing: str, heights: Sequence[str]) -> str:
        """The SQL interpolates the terms' `heights` at the cell or date part, and is NULL if that is."""
        if feature.has_levels:
            by_code = {f"{knot:.0f}": height for knot, height in zip(self.knots, heights, strict=False)}
            return sql.case(position, by_code, heights[-1])
        branches = {is_missing: heights[-1]} if self.has_rest else {}
        branches[f"{position} <= {sql.literal(self.knots[0])}"] = heights[0]
        for (left, right), (low, high) in zip(pairwise(self.knots), pairwise(heights), strict=False):
            share = f"({position} - {sql.literal(left)}) / {sql.literal(right - left)}"
            branches[f"{position} < {sql.literal(right)}"] = f"{low} * (1 - {share}) + {high} * {share}"
        return sql.case("", branches | {f"{position} IS NOT NULL": heights[len(self.knots) - 1]})


Spline: TypeAlias = tuple[Axis, ...]
"""A spline of one axis is a curve. One of two is a pair, and has a term for each cell of their grid."""


def spline_size(spline: Spline) -> int:
    return math.prod(axis.size for axis in spline)
