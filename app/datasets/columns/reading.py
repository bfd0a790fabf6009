"""How a column is to be read, and the reading itself."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from app.datasets.columns.cells import FEW, Cells, rewritten, shapes
from app.datasets.columns.dates import Order, read_dates
from models.values import Spelling, missing_numbers, read_boolean, read_number


@dataclass(frozen=True)
class ColumnReading:
    """Equal readings store the same values."""

    type: Literal["number", "boolean", "datetime", "level"]
    spelling: Spelling
    order: Order = "dmy"
    merges: Mapping[str, str] = field(default_factory=dict)
    """Levels that stand for another, typed in a different letter case."""

    def apply(self, cells: Cells) -> Cells:
        """Never fails on tidy cells: a reading that is settled early may meet some that will overturn it."""
        if cells.series.dtype == pl.Datetime:
            return self._without_marked_dates(cells) if self.spelling.na else cells
        if cells.series.dtype == pl.String or self.type != "number":
            cells = self._from_text(
                cells if cells.series.dtype == pl.String else Cells(cells.series.cast(pl.String))
            )
        elif cells.series.dtype == pl.Int64:
            cells = Cells(cells.series.cast(pl.Float64))
        return self._with_gaps(cells) if self.type == "number" else cells

    def _from_text(self, cells: Cells) -> Cells:
        cells = cells.replaced({**self.merges, **dict.fromkeys(self.spelling.na)})
        match self.type:
            case "level":
                return cells
            case "boolean":
                return Cells(self._each(cells.series, cells.tally.values, read_boolean).cast(pl.Boolean))
            case "datetime":
                return Cells(cells.mapped(lambda text: read_dates(text, self.order)[0]))
            case "number":
                plain = self._plain(cells.series)
                return Cells(plain if plain.count() == cells.series.count() else cells.mapped(self._amounts))

    def _with_gaps(self, cells: Cells) -> Cells:
        """Null for NaN, infinity, and markers such as -999."""
        numbers, markers = cells.series, missing_numbers(self.spelling)
        if cells.all_finite and not markers:
            return cells
        return Cells(numbers.set((~numbers.is_finite() | numbers.is_in(markers)).fill_null(False), None))

    def _without_marked_dates(self, cells: Cells) -> Cells:
        [markers] = read_dates(pl.Series(self.spelling.na), self.order)
        return Cells(cells.series.set(cells.series.is_in(markers.implode()).fill_null(False), None))

    def _plain(self, text: pl.Series) -> pl.Series:
        """The numbers that Polars can read, and null for the rest."""
        if self.spelling.decimal == ",":
            text = rewritten(text, lambda lines: lines.translate(bytes.maketrans(b",.", b".,")))
        return text.cast(pl.Float64, strict=False)

    def _amounts(self, text: pl.Series) -> pl.Series:
        """Numbers with signs and separators too. Each way takes what the quicker ones have left."""
        numbers = self._plain(text)
        if text.count() - numbers.count() > FEW:
            numbers = numbers.fill_null(self._by_shape(text))
        rest = text.filter(numbers.is_null()).drop_nulls().unique()
        return numbers.fill_null(self._each(text, rest, read_number)) if rest.len() else numbers

    def _by_shape(self, text: pl.Series) -> pl.Series:
        """The digits alone, with a sign, wherever that is what `read_number` makes of the cell's shape."""
        others = bytes(set(range(256)) - set(f"0123456789{self.spelling.decimal}\n".encode()))

        def digits(text: pl.Series) -> pl.Series:
            bare = rewritten(text, lambda lines: lines.translate(bytes.maketrans(b",", b"."), others))
            return bare.cast(pl.Float64, strict=False)

        shape = shapes(text)
        distinct = shape.unique()
        sign = self._each(distinct, distinct, read_number) / digits(distinct)
        sign = sign.set(((sign.abs() != 1) | distinct.str.contains("[eE][-+]?[0-9]")).fill_null(True), None)
        return digits(text) * shape.replace_strict(distinct, sign, return_dtype=pl.Float64)

    def _each(
        self, text: pl.Series, values: pl.Series, read: Callable[[object, Spelling], float]
    ) -> pl.Series:
        """The cells that are among `values`, read one value at a time, and null for the rest."""

        def number(value: str) -> float:
            try:
                return read(value, self.spelling)
            except ValueError:
                return math.nan

        numbers = pl.Series(list(map(number, values.to_list())), dtype=pl.Float64).fill_nan(None)
        return text.replace_strict(values, numbers, default=None, return_dtype=pl.Float64)
