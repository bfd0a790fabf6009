"""What a column's cells could be, counted over every row."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets.columns.cells import Cells, Pool, plain_numbers, shapes
from app.datasets.columns.dates import looks_like_dates, read_dates
from models.values import MARKS, Mark, Spelling, is_missing, is_number, parse_amount, read_level, tidy

MAX_LEVELS = 50_000
"""More distinct values than this are text."""

# Each cell that is not missing is of one of these kinds.
NUMBERS = (
    "whole",  # 12, which needs no decimal mark
    ".",  # 2.5 or 1,234.5
    ",",  # 2,5 or 1.234,5
    "1.234",  # These two are numbers under either mark, but not the same one.
    "1,234",
)
DATES = ("date", "dmy", "mdy", "either order")  # 2024-01-02, 31/01/2024, 01/31/2024, 01/02/2024
CODES = ("padded", "long")  # 007, and a whole number that a float would round
WORD = "word"

_PADDED = re.compile(r"0\d+")
_EXACT = 2**53
_SURELY_WORDS = 1_000
_STRINGS = 2_000


class Example(NamedTuple):
    place: int
    text: str


@dataclass
class Evidence:
    spelling: Spelling
    parsed_mark: Mark
    """The decimal mark of the numbers that come parsed."""
    counts: Counter[str] = field(default_factory=Counter)
    """Cells of each kind, and cells with each unit."""
    firsts: dict[str, Example] = field(default_factory=dict)
    units: set[str] = field(default_factory=set)
    words: Counter[str] = field(default_factory=Counter)
    markers: Counter[str] = field(default_factory=Counter)
    """Such as NA: missing among numbers, and a level among words."""
    largest_bare: float = 0
    """The size of the largest number without a unit."""
    had_numbers: bool = False
    """Whether some cells came parsed, and so without their text."""
    strings: Counter[str] | None = field(default_factory=Counter)
    """The cells, while they are few and the file types every one as a string."""

    @property
    def is_filled(self) -> bool:
        return bool(self.markers) or any(self.counts.values())

    def total(self, kinds: Sequence[str]) -> int:
        return sum(self.counts[kind] for kind in kinds)

    def add(self, cells: Cells, places: Sequence[int]) -> None:
        """Polars takes the cells that are plainly numbers or dates, and `models.values` judges the rest."""
        if cells.series.dtype != pl.String:
            self.had_numbers = True
            if self._took_parsed(cells, places):
                return
            text = cells.series.cast(pl.String)
            cells = Cells(text.str.replace(".", self.parsed_mark, literal=True))
        if len(self.words) > MAX_LEVELS and self.counts[WORD] > 9 * self.total(NUMBERS):
            self.counts[WORD] += cells.series.count()  # It is text, whatever follows.
            return
        # Numbers seldom repeat, and cost less to parse than to tally.
        is_numeric = not self.words and any(cell and is_number(cell.strip()) for cell in cells.series.head(3))
        pool = Pool(cells.series.drop_nulls()) if is_numeric else Pool(*cells.tally)
        if self.spelling.na:
            pool.take("declared missing", pool.text.str.strip_chars().is_in(self.spelling.na))
        if is_numeric or pool.text.len() > 100 or re.search("[0-9]", "".join(pool.text)):
            self._take_plain(pool)
        if pool.text.len():
            self._take_rest(pool)
        self.counts.update(pool.totals)
        for kind in pool.totals.keys() - self.firsts.keys():
            row = cells.series.is_in(pl.concat(pool.taken[kind]).implode()).arg_max() or 0
            self.firsts[kind] = Example(places[row], cells.series[row].strip())

    def add_strings(self, cells: Cells, are_strings: bool) -> None:
        if self.strings is None or not are_strings or cells.tally[0].len() + len(self.strings) > _STRINGS:
            self.strings = None
        else:
            self.strings.update(dict(zip(*(part.to_list() for part in cells.tally), strict=True)))

    def _took_parsed(self, cells: Cells, places: Sequence[int]) -> bool:
        """Counts numbers that came parsed, unless one is infinite or too long for a float."""
        series = cells.series
        if series.dtype == pl.Int64:
            kind, size = "whole", float(np.abs(series.drop_nulls().to_numpy(), dtype=float).max(initial=0))
            if size >= _EXACT:
                return False
            self.largest_bare = max(self.largest_bare, size)
        else:
            kind = self.parsed_mark
            if not cells.all_finite:
                if series.is_infinite().any():
                    return False
                series = series.fill_nan(None)
        self.counts[kind] += series.count()
        if self.counts[kind] and kind not in self.firsts:
            row = (series.is_not_null().arg_max() or 0) if series.has_nulls() else 0
            self.firsts[kind] = Example(places[row], str(series[row]))
        return True

    def _take_plain(self, pool: Pool) -> None:
        text = pool.text.str.strip_chars()
        size = text.cast(pl.Int64, strict=False).cast(pl.Float64).abs()
        padded = text.str.starts_with("0") & (text != "0")
        whole = ((size < _EXACT) & ~padded).fill_null(False)
        self._note_sizes(size.filter(whole))
        pool.take("whole", whole)
        for mark in MARKS:
            if pool.text.len():
                self._take_fractions(pool, mark)
        if pool.text.len() and len(self.words) < _SURELY_WORDS and looks_like_dates(pool.text):
            _take_dates(pool)
        if pool.text.len() > _SURELY_WORDS and is_number(pool.text[0].strip()):
            self._take_by_shape(pool)

    def _take_fractions(self, pool: Pool, mark: Mark) -> None:
        marked = pool.text.str.contains(mark, literal=True)
        if not marked.any():
            return
        numbers = plain_numbers(pool.text, mark)
        self._note_sizes(numbers.abs())
        plain = marked & numbers.is_not_null()
        if not self.counts[mark]:
            grouped = plain & pool.text.str.contains(rf"^\s*[-+]?[1-9]\d?\d?[{mark}]\d{{3}}\s*$")
            pool.take(f"1{mark}234", grouped)
            plain = plain.filter(~grouped)
        pool.take(mark, plain)

    def _take_by_shape(self, pool: Pool) -> None:
        """For many numbers with signs or separators, which would take long one by one."""
        shape, alike = shapes(pool.text), defaultdict(list)
        for text in shape.unique().to_list():
            if not re.search(r"\d{16}|\d[eE]", text) and not text.strip().isdecimal():
                alike[tuple(self._kinds(tidy(text)))].append(text)
        for (kind, *unit), texts in alike.items():
            if kind in NUMBERS:
                chosen = shape.is_in(texts)
                for label in unit:
                    pool.note(label, chosen)
                pool.take(kind, chosen)
                shape = shape.filter(~chosen)

    def _take_rest(self, pool: Pool) -> None:
        if len(self.words) > MAX_LEVELS:
            pool.take(max((WORD, *CODES), key=lambda kind: self.counts[kind]), pool.text.is_not_null())
            return
        text, counts = Cells(pool.text).tally if pool.counts is None else (pool.text, pool.counts)
        # Past this, parsing each word would take long and could not make it a column of numbers.
        hopeless = not any(self.counts[kind] or pool.totals[kind] for kind in NUMBERS)
        sorted_cells = defaultdict(list)
        for cell, count in zip(text.to_list(), counts.to_list(), strict=True):
            level = read_level(cell, self.spelling)
            if level is None:
                continue
            if is_missing(level, self.spelling):
                self.markers[level] += count
                continue
            is_word = hopeless and len(self.words) >= _SURELY_WORDS and not level.isdecimal()
            for kind in [WORD] if is_word else self._kinds(level):
                pool.totals[kind] += count
                sorted_cells[kind].append(cell)
                if kind == WORD or kind in CODES:
                    self.words[level] += count
        for kind, cells in sorted_cells.items():
            pool.taken[kind].append(pl.Series(cells))

    def _kinds(self, text: str) -> list[str]:
        """A cell's kind, and its unit if it has one."""
        if _PADDED.fullmatch(text):
            return ["padded"]
        point, comma = parse_amount(text, "."), parse_amount(text, ",")
        amount = point or comma
        if amount is None:
            return [WORD]
        if text.lstrip("+-").isdecimal() and Decimal(text) != amount.number:
            return ["long"]
        if point and comma:
            kind = "whole" if point == comma else "1,234" if "," in text else "1.234"
        else:
            kind = "." if point else ","
        if not amount.unit:
            self.largest_bare = max(self.largest_bare, abs(amount.number))
            return [kind]
        self.units.add(amount.unit)
        return [kind, amount.unit]

    def _note_sizes(self, sizes: pl.Series) -> None:
        largest = sizes.max()
        if isinstance(largest, float):
            self.largest_bare = max(self.largest_bare, largest)


def _take_dates(pool: Pool) -> None:
    dmy, mdy = read_dates(pool.text, "dmy", "mdy")
    kinds = pl.DataFrame([dmy.alias("dmy"), mdy.alias("mdy")]).select(
        (pl.col("dmy") == pl.col("mdy")).alias("date"),
        pl.col("dmy").is_not_null() & pl.col("mdy").is_null(),
        pl.col("mdy").is_not_null() & pl.col("dmy").is_null(),
        (pl.col("dmy") != pl.col("mdy")).alias("either order"),
    )
    for kind in DATES:
        chosen = kinds[kind].fill_null(False)
        pool.take(kind, chosen)
        kinds = kinds.filter(~chosen)
