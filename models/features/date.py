"""A date has no term of its own. Splines read its parts, such as the hour, and its place in time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, Self

import numpy as np

from models import sql
from models.arrays import Floats
from models.features import sql_reading
from models.features.base import CellReader, FaultCode, Feature, cell_of
from models.features.columns import Column, stored_seconds
from models.features.instants import instant_text, is_instant, match_date, read_instant
from models.features.number import Number, NumberSummary
from models.features.values import Spelling, tidy
from models.validation import require

_ANY_DATE = "1970-01-01"


@dataclass(frozen=True)
class Date(Feature[NumberSummary]):
    """A date has no baseline for drift, because live dates are bound to be later than those of training."""

    name: str
    type: Literal["datetime"] = "datetime"
    had_missing: bool = False
    spelling: Spelling = Spelling()
    earliest: str = _ANY_DATE
    latest: str = _ANY_DATE
    average: str = _ANY_DATE

    def summarise(self, column: Column, weights: Floats | None) -> NumberSummary:
        return Number(self.name).summarise(self.read_column(column), weights)

    def learn(self, summary: NumberSummary, sample: Column, sample_weights: Floats | None) -> Self:
        if not summary.weight:
            return replace(self, had_missing=True)
        return replace(
            self,
            had_missing=summary.has_missing,
            earliest=instant_text(summary.low),
            latest=instant_text(summary.high),
            average=instant_text(round(summary.total / summary.weight)),
        )

    @property
    def takes_dates(self) -> bool:
        return True

    def cell_reader(self) -> CellReader:
        return partial(cell_of, read_instant, spelling=self.spelling)

    def read_column(self, column: Column, read: CellReader | None = None) -> Floats:
        seconds = stored_seconds(column)
        return super().read_column(column, read) if seconds is None else seconds

    @cached_property
    def fill(self) -> float:
        return read_instant(self.average, Spelling())

    @property
    def span(self) -> Floats:
        """These are the cells of the earliest and the latest date in training."""
        return np.array([read_instant(text, Spelling()) for text in (self.earliest, self.latest)])

    def value_of(self, cell: float) -> str | None:
        return None if math.isnan(cell) else instant_text(cell)

    def describe_fault(self, code: FaultCode, value: object) -> str:
        match = match_date(tidy(value)) if isinstance(value, str) else None
        if match and match["i"] and not self.spelling.dates:
            return "where the day or the month may come first. Send it in the form 2024-01-31."
        return "which is not a date such as 2024-01-31 or 2024-01-31T09:30:00Z."

    def validate(self) -> None:
        super().validate()
        are_dates = all(map(is_instant, (self.earliest, self.latest, self.average)))
        require(are_dates, f"The `earliest`, `latest` and `average` of {self.name!r} must be dates.")

    def cell_sql(self, column: str, impute: bool) -> str:
        fill = sql.literal(self.fill if impute else None)
        return sql.case(
            "", {sql_reading.is_missing(column, self.spelling): fill}, sql_reading.instant(column)
        )
