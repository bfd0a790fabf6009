"""One column of one batch, and what can be done to all its cells at once."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from models.values import ABSENT, Spelling, read_level

FEW = 100
"""Up to so many values, Python has been through them all before Polars has started."""
MAX_LEVELS = 50_000
"""More distinct values than this are text."""

# Extra spaces, and all but the common letters and signs, which `tidy` leaves as they are.
_MAY_BE_UNTIDY = "^ |  | $|[^ -~¡-˿Ѐ-҂‐-‧₠-₿ぁ-ゖァ-ヿ一-鿿가-힣]"


class Tally(NamedTuple):
    """Distinct values, and how often each occurs."""

    values: pl.Series
    counts: pl.Series

    def where(self, chosen: pl.Series) -> "Tally":
        return Tally(self.values.filter(chosen), self.counts.filter(chosen))

    def as_dict(self) -> dict[Any, int]:
        """Of too many levels, just enough to show it."""
        return dict(zip(*(part.head(MAX_LEVELS + 1).to_list() for part in self), strict=True))


@dataclass(frozen=True)
class Cells:
    series: pl.Series

    @cached_property
    def all_finite(self) -> bool:
        """Of floats. A sum is the quickest way to meet a NaN or an infinity."""
        return math.isfinite(self.series.sum()) or self.series.is_finite().all()

    @cached_property
    def tally(self) -> Tally:
        """Text repeats, so most work is done on this."""
        tally = Tally(*self.series.alias("").value_counts().get_columns())
        return tally.where(tally.values.is_not_null()) if self.series.has_nulls() else tally

    def mapped(self, read: Callable[[pl.Series], pl.Series]) -> pl.Series:
        """`read` of the column, which is given each value once if they repeat."""
        distinct = self.tally.values
        if 4 * distinct.len() > self.series.len() or distinct.is_empty():
            return read(self.series)
        return self.series.replace_strict(distinct, read(distinct), default=None)

    def replaced(self, changes: Mapping[str, str | None]) -> "Cells":
        if not changes:
            return self
        return Cells(self.series.replace(list(changes), pl.Series(list(changes.values()), dtype=pl.String)))


def tidy_cells(series: pl.Series) -> Cells:
    """With text tidied, and null for whatever marks a gap in any column."""
    cells = Cells(series)
    if series.dtype == pl.Float64 and not cells.all_finite:
        return Cells(series.fill_nan(None))
    if series.dtype != pl.String:
        return cells
    if (suspects := _suspects(cells)).len() > FEW:
        cells = Cells(cells.mapped(lambda text: text.str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()))
        suspects = _suspects(cells)
    plain = Spelling()
    levels = ((text, read_level(text, plain)) for text in suspects.to_list())
    return cells.replaced({text: level for text, level in levels if level != text})


def _suspects(cells: Cells) -> pl.Series:
    values = cells.tally.values
    if values.len() <= FEW:
        return values
    return values.filter(values.is_in(ABSENT) | values.str.contains(_MAY_BE_UNTIDY))


def magnitude(numbers: pl.Series) -> float:
    """The size of the largest, whatever its sign."""
    return max(abs(cast(float, end or 0)) for end in (numbers.min(), numbers.max()))


def shapes(text: pl.Series) -> pl.Series:
    """$2,345.06 as $1,111.01. Cells of one shape are written alike, so one of them can speak for all."""

    def ones(lines: bytes) -> bytes:
        octets = np.frombuffer(b"\n" + lines, np.uint8)
        digits, rest = octets - ord("0") < 10, octets[1:]
        changed = digits[1:] & (digits[:-1] | (rest != ord("0")))  # A leading zero stays.
        return bytes(rest + changed * (ord("1") - rest))

    return rewritten(text, ones)


def rewritten(text: pl.Series, rewrite: Callable[[bytes], bytes]) -> pl.Series:
    """Tidy cells, rewritten as the lines of one text: several times as fast as replacing within each."""
    lines = rewrite(text.fill_null("").str.join("\n").item().encode())
    return pl.Series([lines.decode()]).str.split("\n").explode().head(text.len())
