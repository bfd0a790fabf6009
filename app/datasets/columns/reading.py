"""How a column is to be read, and the reading itself."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from app.datasets.columns.cells import Cells, finite, plain_numbers, shapes
from app.datasets.columns.dates import Order, read_dates
from models.values import ABSENT, Spelling, missing_numbers, read_boolean, read_level, read_number

_MANY = 1_000
_UNTIDY = r"[^ -~]|^ | $|  "


@dataclass(frozen=True)
class ColumnReader:
    """Equal readings store the same values."""

    type: Literal["number", "boolean", "datetime", "level"]
    spelling: Spelling
    order: Order = "dmy"
    merges: Mapping[str, str] = field(default_factory=dict)
    """Levels that stand for another, typed in a different letter case."""

    def apply(self, cells: Cells) -> Cells:
        """Never fails: a reading that is settled early may meet cells that will overturn it."""
        if self.type == "number":
            return Cells(self._numbers(cells))
        if cells.series.dtype != pl.String:
            cells = Cells(cells.series.cast(pl.String))
        if self.type == "boolean":
            return Cells(self._each(cells.series, cells.tally[0], read_boolean).cast(pl.Boolean))
        if self.type == "datetime":
            text = cells.series
            if self.spelling.na:
                text = text.set(text.str.strip_chars().is_in(self.spelling.na).fill_null(False), None)
            return Cells(*read_dates(text, self.order))
        return self._levels(cells)

    def _numbers(self, column: Cells) -> pl.Series:
        cells = column.series
        if cells.dtype == pl.Float64:
            numbers = cells if column.all_finite else finite(cells)
        elif cells.dtype == pl.Int64:
            numbers = cells.cast(pl.Float64)
        else:
            numbers = plain_numbers(cells, self.spelling.decimal)
            if numbers.null_count() > cells.null_count():
                if numbers.null_count() > cells.null_count() + _MANY:
                    numbers = numbers.fill_null(self._by_shape(cells))
                rest = cells.filter(numbers.is_null()).drop_nulls().unique()
                numbers = numbers.fill_null(self._each(cells, rest, read_number))
        if markers := missing_numbers(self.spelling):
            numbers = numbers.set(numbers.is_in(markers).fill_null(False), None)
        return numbers

    def _by_shape(self, cells: pl.Series) -> pl.Series:
        """The digits alone, with a sign, wherever that is what `read_number` makes of the cell's shape."""

        def digits(text: pl.Series) -> pl.Series:
            mark = self.spelling.decimal
            return plain_numbers(text.str.replace_all(f"[^0-9{mark}]+", ""), mark)

        shape = shapes(cells)
        distinct = shape.drop_nulls().unique()
        sign = self._each(distinct, distinct, read_number) / digits(distinct)
        sign = sign.set(((sign.abs() != 1) | distinct.str.contains("[eE][-+]?[0-9]")).fill_null(True), None)
        return digits(cells) * shape.replace_strict(distinct, sign, default=None, return_dtype=pl.Float64)

    def _each(
        self, cells: pl.Series, distinct: pl.Series, read: Callable[[object, Spelling], float]
    ) -> pl.Series:
        def number(text: str) -> float:
            try:
                return read(text, self.spelling)
            except ValueError:
                return math.nan

        numbers = pl.Series([number(text) for text in distinct.to_list()], dtype=pl.Float64).fill_nan(None)
        return cells.replace_strict(distinct, numbers, default=None, return_dtype=pl.Float64)

    def _levels(self, cells: Cells) -> Cells:
        distinct = cells.tally[0]
        special = [*ABSENT, *self.spelling.na, *self.merges]
        changes = {}
        for text in distinct.filter(distinct.is_in(special) | distinct.str.contains(_UNTIDY)).to_list():
            level = read_level(text, self.spelling)
            if (level := level and self.merges.get(level, level)) != text:
                changes[text] = level
        if not changes:
            return cells
        return Cells(cells.series.replace(list(changes), pl.Series(list(changes.values()), dtype=pl.String)))
