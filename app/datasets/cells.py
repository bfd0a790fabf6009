"""One column of a batch of rows, with each cell as the file had it: text as text, and typed values typed."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property
from operator import itemgetter, methodcaller
from types import NoneType
from typing import Any

import polars as pl

from models.features.values import ABSENT, Mark, Spelling, read_level

LARGEST_EXACT_INTEGER = 2**53  # A float would round whole numbers beyond this, so they are held as text.
FEW_VALUES = 100  # Python has been through this many values before Polars has started on them.

_EXTRA_SPACE = r"^\s|\s\s|\s$|[^\S ]"
# This matches extra spaces, and all but the common letters and signs, which `tidy` leaves as they are.
_MAY_BE_UNTIDY = "^ |  | $|[^ -~¡-˿Ѐ-҂‐-‧₠-₿ぁ-ゖァ-ヿ一-鿿가-힣]"


class Percentage(float):
    """A workbook's number that is shown in percent: the cell holds 0.12, and shows 12%."""


@dataclass(frozen=True)
class Cells:
    """Every series has a place for every row, and a cell is in one of them. An empty cell is in none."""

    text: pl.Series
    typed: Mapping[str, pl.Series] = field(default_factory=dict)
    """The keys are number, percentage, boolean and datetime. Dates and times are in UTC, without a zone."""
    _plain_numbers: dict[Mark, pl.Series] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return self.text.len()

    def __getitem__(self, rows: slice | pl.Series) -> "Cells":
        select = itemgetter(rows) if isinstance(rows, slice) else methodcaller("gather", rows)
        return Cells(select(self.text), {type: select(values) for type, values in self.typed.items()})

    def as_text(self) -> pl.Series:
        """Returns every cell as text, with typed values spelt as a category's levels are."""
        text = self.text
        for values in self.typed.values():
            text = text.fill_null(map_distinct(values, spelt, pl.String))
        return text

    def plain_numbers(self, mark: Mark) -> pl.Series:
        """Returns the text cells that are finite numbers with no unit or grouping, and null for the rest."""
        if mark not in self._plain_numbers:
            text = self.text if mark == "." else self.text.str.replace_many([",", "."], [".", ","])
            numbers = text.cast(pl.Float64, strict=False)
            if not numbers.count():  # Some files have a space after every delimiter.
                numbers = text.str.strip_chars(" ").cast(pl.Float64, strict=False)
            self._plain_numbers[mark] = finite(numbers)
        return self._plain_numbers[mark]

    @cached_property
    def counts(self) -> dict[str, int]:
        """How often each text occurs. Text repeats, so most work is done once for each key of this."""
        texts, counts = self.text.drop_nulls().alias("").value_counts()
        return dict(zip(texts.to_list(), counts.to_list(), strict=True))

    @cached_property
    def tidied(self) -> "Cells":
        """The text cells after `read_level`: tidy, and null where they mark a gap in any column."""
        distinct = pl.Series(list(self.counts), dtype=pl.String)
        suspects = distinct.filter(distinct.str.contains(_MAY_BE_UNTIDY))
        if suspects.len() > FEW_VALUES and suspects.str.contains(_EXTRA_SPACE).any():
            return Cells(self.text.str.replace_all(r"\s+", " ").str.strip_chars()).tidied
        levels = {text: read_level(text, Spelling()) for text in (*suspects, *self.counts.keys() & ABSENT)}
        return self.replaced({text: level for text, level in levels.items() if level != text})

    def replaced(self, changes: Mapping[str, str | None]) -> "Cells":
        new = list(changes.values())
        return Cells(self.text.replace(list(changes), pl.Series(new, dtype=pl.String))) if changes else self


def typed_cells(rows: int, **typed: pl.Series) -> Cells:
    """Returns cells without text, which are all empty if no typed values are given."""
    return Cells(pl.Series(dtype=pl.String).clear(rows), typed)


def cells_from_values(values: Sequence[Any]) -> Cells:
    types = set(map(type, values)) - {NoneType}
    if types <= {str}:
        return Cells(pl.Series(values, dtype=pl.String))
    if types <= {int, float} and max(map(abs, filter(None, values)), default=0) < LARGEST_EXACT_INTEGER:
        return typed_cells(len(values), number=pl.Series(values, dtype=pl.Float64, strict=False))
    pairs = list(map(_with_type, values))
    found = {type for type, _ in pairs} | {"text"}
    parts = {part: pl.Series([value if type == part else None for type, value in pairs]) for part in found}
    return Cells(parts.pop("text").cast(pl.String), parts)


def _with_type(value: Any) -> tuple[str, Any]:
    """A duration, or a time of day, becomes its number of seconds."""
    match value:
        case bool():
            return "boolean", value
        case Percentage():
            return "percentage", float(value)
        case int() | float() if abs(value) < (LARGEST_EXACT_INTEGER if type(value) is int else math.inf):
            return "number", float(value)
        case date():
            return "datetime", value if isinstance(value, datetime) else datetime.combine(value, time())
        case timedelta():
            return "number", value.total_seconds()
        case time():
            return "number", (datetime.combine(date.min, value) - datetime.min).total_seconds()
    return "text", None if value is None else str(value)


def spelt(value: Any) -> str:
    """Returns a cell's value as a caller would send it in a string."""
    if isinstance(value, bool | int | float | None):
        return read_level(value, Spelling()) or ""
    return value.isoformat().removesuffix("T00:00:00") if isinstance(value, datetime) else str(value)


def concatenate(pieces: Sequence[Cells]) -> Cells:
    frame = pl.concat([pl.DataFrame({"text": piece.text, **piece.typed}) for piece in pieces], how="diagonal")
    return Cells(frame["text"], {type: frame[type] for piece in pieces for type in piece.typed})


def map_distinct(values: pl.Series, read: Callable[[Any], object], dtype: Any) -> pl.Series:
    """Calls `read` once for each distinct value. Nulls stay null."""
    distinct = values.drop_nulls().unique()
    results = pl.Series([read(value) for value in distinct.to_list()], dtype=dtype)
    return values.replace_strict(distinct, results, default=None, return_dtype=dtype)


def finite(numbers: pl.Series) -> pl.Series:
    """Replaces NaN and infinity with null. A sum is the quickest way to learn that there is neither."""
    return numbers if math.isfinite(numbers.sum()) else nulled(numbers, ~numbers.is_finite())


def nulled(values: pl.Series, where: pl.Series) -> pl.Series:
    return values.set(where.fill_null(False), None)
