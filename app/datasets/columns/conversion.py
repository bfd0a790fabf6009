"""Converting a column's cells in bulk, as `models.features.values` would convert each alone."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from app.datasets.cells import FEW_VALUES, Cells, finite, map_distinct, nulled
from app.datasets.columns.dates import read_dates
from app.datasets.columns.shapes import rewritten, shapes
from models.features.values import Spelling, missing_numbers, read_boolean, read_number


@dataclass(frozen=True)
class Conversion:
    """Equal conversions store the same values."""

    type: Literal["number", "boolean", "datetime", "category"]
    spelling: Spelling
    merges: Mapping[str, str] = field(default_factory=dict)
    """These levels stand for another that was typed in a different letter case."""

    def apply(self, cells: Cells) -> pl.Series:
        """A cell that does not fit gives null: a conversion inferred from early rows may meet later ones."""
        if self.type == "number":
            return self._numbers(cells)
        if self.type == "datetime":
            return self._instants(cells)
        text = Cells(cells.as_text()) if cells.typed else cells
        if self.type == "boolean":
            return self._read_each(text.text, read_boolean).cast(pl.Boolean)
        return text.tidied.replaced({**self.merges, **dict.fromkeys(self.spelling.na)}).text

    def _instants(self, cells: Cells) -> pl.Series:
        order = self.spelling.dates or "dmy"  # Without a known order, every date reads alike in both.
        instants = read_dates(cells.tidied.text, order)
        instants = instants.fill_null(cells.typed.get("datetime", instants))
        markers = read_dates(pl.Series(self.spelling.na, dtype=pl.String), order)
        return nulled(instants, instants.is_in(markers.implode()))

    def _numbers(self, cells: Cells) -> pl.Series:
        """Each way of reading takes what the quicker ones have left. A typed number is kept as it is."""
        numbers = cells.plain_numbers(self.spelling.decimal)
        if numbers.count() < cells.text.count():
            rest = Cells(nulled(cells.text, numbers.is_not_null()))
            if len(rest.counts) > FEW_VALUES:
                text = rest.tidied.replaced(dict.fromkeys(self.spelling.na)).text
                numbers = numbers.fill_null(self._read_by_shape(text))
            numbers = numbers.fill_null(
                self._read_each(nulled(rest.text, numbers.is_not_null()), read_number)
            )
        for values in cells.typed.values():
            numbers = numbers.fill_null(values) if values.dtype == pl.Float64 else numbers
        markers = missing_numbers(self.spelling)
        return nulled(numbers, numbers.is_in(markers)) if markers else numbers

    def _read_by_shape(self, text: pl.Series) -> pl.Series:
        """Reads the digits alone, with a sign, wherever that is what `read_number` makes of the shape."""
        not_digits = bytes(set(range(256)) - set(f"0123456789{self.spelling.decimal}\n".encode()))

        def digits(text: pl.Series) -> pl.Series:
            bare = rewritten(text, lambda lines: lines.translate(bytes.maketrans(b",", b"."), not_digits))
            return bare.cast(pl.Float64, strict=False)

        shape = shapes(text)
        distinct = shape.unique()
        sign = self._read_each(distinct, read_number) / digits(distinct)
        has_other_digits = distinct.str.contains("[0-9.,][eE][-+]?[0-9]|[^0-9 .,'(+-]1$")  # 1e5, or 20 m2
        sign = nulled(sign, (sign.abs() != 1) | has_other_digits)
        return finite(digits(text) * shape.replace_strict(distinct, sign, return_dtype=pl.Float64))

    def _read_each(self, text: pl.Series, read: Callable[[object, Spelling], float]) -> pl.Series:
        def number(cell: str) -> float:
            try:
                return read(cell, self.spelling)
            except ValueError:
                return math.nan

        return finite(map_distinct(text, number, pl.Float64))
