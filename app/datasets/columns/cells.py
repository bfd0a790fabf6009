"""One column of one batch, and what Polars can do to all its cells at once."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from models.values import Mark


@dataclass(frozen=True)
class Cells:
    series: pl.Series

    @cached_property
    def all_finite(self) -> bool:
        """Of floats. A sum is the quickest way to meet a NaN or an infinity."""
        return math.isfinite(self.series.sum()) or self.series.is_finite().all()

    @cached_property
    def tally(self) -> tuple[pl.Series, pl.Series]:
        """The distinct values and their counts. Text repeats, so most work is done on these."""
        counts = self.series.drop_nulls().alias("value").value_counts()
        return counts["value"], counts["count"]


@dataclass
class Pool:
    """Text that has yet to be given a kind, with how often each occurs if that is not once."""

    text: pl.Series
    counts: pl.Series | None = None
    taken: dict[str, list[pl.Series]] = field(default_factory=lambda: defaultdict(list))
    totals: Counter[str] = field(default_factory=Counter)

    def note(self, kind: str, chosen: pl.Series) -> None:
        self.taken[kind].append(self.text.filter(chosen))
        self.totals[kind] += int((chosen if self.counts is None else self.counts.filter(chosen)).sum())

    def take(self, kind: str, chosen: pl.Series) -> None:
        if chosen.any():
            self.note(kind, chosen)
            self.text = self.text.filter(~chosen)
            self.counts = None if self.counts is None else self.counts.filter(~chosen)


def plain_numbers(text: pl.Series, decimal: Mark) -> pl.Series:
    """Those that Polars can read, with null for the rest, which are for `models.values` to judge."""
    if decimal == ",":
        text = text.set(text.str.contains(".", literal=True).fill_null(False), None)
        text = text.str.replace(",", ".", literal=True)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        numbers = text.str.strip_chars().cast(pl.Float64, strict=False)
    return finite(numbers)


def shapes(text: pl.Series) -> pl.Series:
    """$1,234.50 as $1,111.10: what `models.values` says of a shape holds for all the cells that have it."""
    return text.str.replace_many(list("23456789"), ["1"] * 8)


def finite(numbers: pl.Series) -> pl.Series:
    usable = numbers.is_finite()
    return numbers if usable.all() else numbers.set(~usable.fill_null(True), None)
