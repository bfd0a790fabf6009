"""A number or a boolean is one term, and its training mean stands in for a missing value."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from operator import sub
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from models import sql
from models.arrays import Floats, weighted_sum
from models.features import sql_reading
from models.features.base import (
    LARGEST,
    MISSING_NAME,
    CellReader,
    DriftBins,
    Factor,
    FaultCode,
    Feature,
    cell_of,
)
from models.features.columns import Coded, Column
from models.features.values import TRUTHS, Spelling, missing_numbers, read_boolean, read_number
from models.validation import LARGEST_PARAMETER, require, require_shares

Transform: TypeAlias = Literal["log", "log1p", "sqrt"]

HIGHEST_POWER = 20
"""A request's `degree` stops here, because higher powers are collinear to the last digit."""
_MOST_CUTS = 100
"""Monitoring compares every cell with every cut, so an import may not bring more."""
_DECILES = np.arange(1, 10) / 10

# These are shortcuts for the commonest values, which `values.py` would read in the same way.
_USUAL_TRUTHS: dict[object, float] = {False: 0.0, True: 1.0} | {
    spelt: truth for word, truth in TRUTHS.items() for spelt in (word, word.title(), word.upper())
}
_is_bare_number = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?").fullmatch


class TransformForms(NamedTuple):
    function: np.ufunc
    sql: str
    sql_domain: str


TRANSFORMS: dict[Transform, TransformForms] = {
    "log": TransformForms(np.log, "ln({})", "{} > 0"),
    "log1p": TransformForms(np.log1p, "ln(1 + {})", "{} > -1"),
    "sqrt": TransformForms(np.sqrt, "sqrt({})", "{} >= 0"),
}


@dataclass(slots=True)
class NumberSummary:
    """The figures are of the values that are present. Without any, `low` is above `high`."""

    weight: float
    total: float
    low: float
    high: float
    has_missing: bool

    def __add__(self, other: Self) -> "NumberSummary":
        return NumberSummary(
            self.weight + other.weight,
            self.total + other.total,
            min(self.low, other.low),
            max(self.high, other.high),
            self.has_missing or other.has_missing,
        )


@dataclass(frozen=True)
class Number(Feature[NumberSummary]):
    """A number is a term by itself. A boolean is a number that is 0 or 1."""

    name: str
    type: Literal["number", "boolean"] = "number"
    mean: float = 0.0
    """The mean is taken before any transform."""
    had_missing: bool = False
    spelling: Spelling = Spelling()
    transform: Transform | None = None
    low: float | None = None
    high: float | None = None
    cuts: tuple[float, ...] = ()
    shares: tuple[float, ...] = ()
    """The bins of `searchsorted(cuts, value)` held these shares in training. An import may have none."""

    def summarise(self, column: Column, weights: Floats | None) -> NumberSummary:
        cells = self.read_column(column)
        total = weighted_sum(cells, weights)
        weight = len(cells) if weights is None else weights.sum()
        if has_missing := math.isnan(total):
            present = ~np.isnan(cells)
            weights = present * (1.0 if weights is None else weights)
            total = np.where(present, cells, 0.0) @ weights
            weight = weights.sum()
        low = np.fmin.reduce(cells, initial=math.inf)
        high = np.fmax.reduce(cells, initial=-math.inf)
        return NumberSummary(float(weight), float(total), float(low), float(high), has_missing)

    def learn(self, summary: NumberSummary, sample: Column, sample_weights: Floats | None) -> Self:
        if not summary.weight:
            return replace(self, had_missing=True, mean=1.0 if self.transform == "log" else 0.0)
        cuts, shares = decile_bins(self.read_column(sample), sample_weights)
        return replace(
            self,
            # Rounding can put the mean of a constant beside it, and imputing would then make it vary.
            mean=min(max(summary.total / summary.weight, summary.low), summary.high),
            had_missing=summary.has_missing,
            low=summary.low,
            high=summary.high,
            cuts=cuts,
            shares=shares,
        )

    @property
    def is_continuous(self) -> bool:
        return self.type == "number"

    @property
    def has_gaps(self) -> bool:
        """Training met both values and missing ones."""
        return self.had_missing and self.low is not None

    @property
    def numbers_are_cells(self) -> bool:
        """They are not where a number such as -999 marks a missing value."""
        return self.is_continuous and not (self.spelling.na and missing_numbers(self.spelling))

    def cell_reader(self) -> CellReader:
        return self._number_reader() if self.is_continuous else self._boolean_reader()

    def _number_reader(self) -> CellReader:
        plain = (float, int) if self.numbers_are_cells else ()
        plain_text = str if plain and self.spelling.decimal == "." else None

        def cell(value: Any) -> float:
            if type(value) in plain or (type(value) is plain_text and _is_bare_number(value)):
                return float(value)
            return cell_of(read_number, value, self.spelling)

        return cell

    def _boolean_reader(self) -> CellReader:
        usual = {} if self.spelling.na else _USUAL_TRUTHS

        def cell(value: Any) -> float:
            if type(value) not in (list, dict) and value in usual:
                return usual[value]
            return cell_of(read_boolean, value, self.spelling)

        return cell

    def read_column(self, column: Column, read: CellReader | None = None) -> Floats:
        if isinstance(column, Coded) or not self.is_continuous:
            return super().read_column(column, read)
        if not self.spelling.na:
            return column
        return np.where(np.isin(column, missing_numbers(self.spelling)), np.nan, column)

    @property
    def fill(self) -> float:
        return self.mean

    def value_of(self, cell: float) -> str | float | None:
        return super().value_of(cell) if self.is_continuous else bool(cell)

    def describe_fault(self, code: FaultCode, value: object) -> str:
        if code == "invalid_value":
            return f"which is not a {self.type}."
        if self.transform:
            return f"for which {self.transform}({self.name}) gives no score."
        return "which is too large to score."

    def factors(self, position: int, power: int = 1) -> list[Factor]:
        return [Factor(position, power)]

    def factor_name(self, factor: Factor) -> str:
        if factor.missing:
            return f"{self.name}={MISSING_NAME}"
        name = f"{self.transform}({self.name})" if self.transform else self.name
        return name if factor.power == 1 else f"{name}^{factor.power}"

    def drift_bins(self) -> DriftBins:
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return DriftBins(np.array(self.shares or (1.0,)), low, high, self.cuts)

    def validate(self) -> None:
        super().validate()
        name = repr(self.name)
        if self.low is None or self.high is None:
            has_valid_range = self.low is None and self.high is None
        else:
            has_valid_range = -LARGEST_PARAMETER < self.low <= self.high < LARGEST_PARAMETER
        require(has_valid_range, f"{name} needs both `low` and `high`, in that order, or neither.")
        require(self.is_continuous or not self.transform, f"The boolean {name} cannot have a transform.")
        rising = len(self.cuts) <= _MOST_CUTS and all(left < right for left, right in pairwise(self.cuts))
        require(rising, f"The cuts of {name} must rise, and be at most {_MOST_CUTS}.")
        if self.cuts or self.shares:
            require_shares(self.name, self.shares, len(self.cuts) + 1)

    def has_factor(self, factor: Factor) -> bool:
        return factor.level is None and not factor.missing and 1 <= factor.power <= HIGHEST_POWER

    def cell_sql(self, column: str, impute: bool) -> str:
        """The result is transformed already. It is NULL for a value that the service would refuse."""
        return self._number_sql(column, impute) if self.is_continuous else self._boolean_sql(column, impute)

    def _number_sql(self, column: str, impute: bool) -> str:
        value = sql.as_number(column)
        is_valid = f"abs({value}) < {sql.literal(LARGEST)}"
        transformed = "{}"
        if self.transform:
            is_valid += f" AND {TRANSFORMS[self.transform].sql_domain.format(value)}"
            transformed = TRANSFORMS[self.transform].sql
        fill = transformed.format(sql.as_number(sql.literal(self.fill))) if impute else "NULL"
        branches = sql_reading.non_numbers(column, self.spelling, fill, "NULL")
        return sql.case("", branches | {is_valid: transformed.format(value)})

    def _boolean_sql(self, column: str, impute: bool) -> str:
        branches = {sql_reading.is_missing(column, self.spelling): sql.literal(self.fill if impute else None)}
        for truth in (0.0, 1.0):
            words = sql.listed(word for word in TRUTHS if TRUTHS[word] == truth)
            branches[f"{sql_reading.lowered(column)} IN {words}"] = sql.literal(truth)
        return sql.as_number(sql.case("", branches))

    def factor_sql(self, factor: Factor, cell: str) -> str:
        return cell if factor.power == 1 else f"power({cell}, {factor.power})"


def decile_bins(values: Floats, weights: Floats | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The result is the cuts at the deciles and the share of each bin. No bin is empty."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        return (), ()
    last_below_maximum = ordered.searchsorted(ordered[-1]) - 1
    if last_below_maximum < 0:
        return (), (1.0,)
    cumulative = np.arange(1.0, len(ordered) + 1) if weights is None else weights[values.argsort()].cumsum()
    total = cumulative[len(ordered) - 1]
    places = np.minimum(cumulative.searchsorted(_DECILES * total), last_below_maximum)
    cuts = sorted(set(ordered[places].tolist()))
    reached = [0.0, *(cumulative[ordered.searchsorted(cuts, "right") - 1] / total).tolist(), 1.0]
    return tuple(cuts), tuple(map(sub, reached[1:], reached))
