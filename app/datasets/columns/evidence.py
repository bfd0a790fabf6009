"""What a column's cells could be, counted over every row."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from app.datasets.columns.cells import MAX_LEVELS, Cells, magnitude
from app.datasets.columns.kinds import LEVELS, MARKER, NUMBERS, Kind, sort_by_kind
from models.values import Mark, Spelling

_STRINGS = 2_000


class Example(NamedTuple):
    place: int
    text: str


@dataclass
class Evidence:
    spelling: Spelling
    parsed_mark: Mark
    """The decimal mark of the numbers that come parsed."""
    kind_of: Callable[[str], Kind]
    counts: Counter[str] = field(default_factory=Counter)
    """Cells of each kind, and cells with each unit."""
    firsts: dict[str, Example] = field(default_factory=dict)
    units: set[str] = field(default_factory=set)
    words: Counter[str] = field(default_factory=Counter)
    markers: Counter[str] = field(default_factory=Counter)
    largest_bare: float = 0
    """The size of the largest number without a unit."""
    came_parsed: bool = False
    """Whether some cells came without their text."""
    is_filled: bool = False
    strings: Counter[str] | None = field(default_factory=Counter)
    """The cells, while they are few and the file types every one as a string."""

    def total(self, kinds: Sequence[str]) -> int:
        return sum([count for kind, count in self.counts.items() if kind in kinds])

    def first(self, kinds: Sequence[str]) -> Example:
        return min((self.firsts[kind] for kind in kinds if kind in self.firsts), default=Example(0, ""))

    def add(self, cells: Cells, places: Sequence[int], are_strings: bool) -> None:
        self.is_filled |= cells.series.count() > 0
        if (
            self.strings is not None
            and are_strings
            and cells.tally.values.len() + len(self.strings) <= _STRINGS
        ):
            self.strings.update(cells.tally.as_dict())
        else:
            self.strings = None
        if cells.series.dtype == pl.String:
            self._add_text(cells, places)
        else:
            self._add_parsed(cells, places)

    def _add_parsed(self, cells: Cells, places: Sequence[int]) -> None:
        series, self.came_parsed = cells.series, True
        if not series.count():
            return
        if series.dtype == pl.Datetime:
            kind = Kind("date")
        elif series.dtype == pl.Float64 and cells.all_finite:
            kind = Kind(self.parsed_mark)
        elif series.dtype == pl.Int64 and (size := magnitude(series)) < 2**53:
            kind = Kind("whole", size=size)
        else:  # Some are infinite, or too long for a float.
            text = series.cast(pl.String).str.replace(".", self.parsed_mark, literal=True)
            self._add_text(Cells(text), places)
            return
        for label in self._count(kind, series.count()):
            row = 0 if series[0] is not None else series.is_not_null().arg_max() or 0
            self.firsts[label] = Example(places[row], str(series[row]))

    def _add_text(self, cells: Cells, places: Sequence[int]) -> None:
        if len(self.words) > MAX_LEVELS and self.total(LEVELS) > 9 * self.total(NUMBERS):
            self.counts[max(LEVELS, key=self.counts.__getitem__)] += cells.series.count()  # Whatever follows.
            return
        tally = cells.tally
        if self.spelling.na:
            tally = tally.where(~tally.values.is_in(self.spelling.na))
        for kind, part in sort_by_kind(tally, self.kind_of):
            if kind.name == MARKER:
                self.markers.update(part.as_dict())
                continue
            if kind.name in LEVELS and len(self.words) <= MAX_LEVELS:
                self.words.update(part.as_dict())
            count = int(part.counts.sum())
            for label in self._count(kind, count):
                row = 0 if count == len(places) else cells.series.is_in(part.values.implode()).arg_max() or 0
                self.firsts[label] = Example(places[row], cells.series[row])

    def _count(self, kind: Kind, count: int) -> list[str]:
        """Gives the kind and the unit, if they still lack an example."""
        if kind.unit:
            self.units.add(kind.unit)
        else:
            self.largest_bare = max(self.largest_bare, kind.size)
        labels = [label for label in (kind.name, kind.unit) if label and count]
        for label in labels:
            self.counts[label] += count
        return [label for label in labels if label not in self.firsts]
