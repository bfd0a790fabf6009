"""What every format gives: a table's cells, a batch of rows at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from app.core.counting import count
from app.datasets.schemas import ReadAs
from models.errors import Notice, Refusal

BLOCK_CHARACTERS = 2**23


@dataclass(frozen=True)
class Limits:
    max_upload_bytes: int
    max_columns: int
    max_cell_length: int
    max_nesting: int

    def check_bytes(self, size: int) -> None:
        if size > self.max_upload_bytes:
            raise Refusal(
                "body_too_large",
                f"Once decompressed, the file is over the limit of {self.max_upload_bytes:,} bytes. "
                "Send fewer rows, or raise LINSERVE_MAX_UPLOAD_BYTES.",
            )

    def check_columns(self, count: int) -> None:
        if count > self.max_columns:
            raise Refusal(
                "too_many_columns",
                f"The table has {count:,} columns or more, and the limit is {self.max_columns:,}. "
                "Send fewer, or raise LINSERVE_MAX_COLUMNS.",
            )

    def long_cell(self, place: str) -> Refusal:
        return Refusal(
            "cell_too_long",
            f"A cell at {place} is longer than the limit of {self.max_cell_length:,} characters. "
            "Look for a quote that is never closed, or raise LINSERVE_MAX_CELL_LENGTH.",
        )

    def too_deep(self) -> Refusal:
        return Refusal(
            "nested_too_deep",
            f"The JSON is nested more than {self.max_nesting} deep. "
            "Flatten its records, or raise LINSERVE_MAX_NESTING.",
        )


@dataclass(frozen=True)
class Batch:
    """Some rows. A column is String, or Int64, Float64 or Datetime where the format has parsed it."""

    names: Sequence[str]
    """Empty where a column has none. A later batch may add names at the end."""
    columns: Sequence[pl.Series]
    places: Sequence[int]
    """The number of each row's line, or record."""
    strings: Collection[int] = ()
    """The columns that the file itself types as strings, which JSON and Parquet can."""


@dataclass(frozen=True)
class Source:
    read_as: ReadAs
    batches: Callable[[bool], Iterator[Batch]]
    """Walks the table from its start. Given True, it keeps as text the numbers that were written as text."""
    notices: dict[str, Notice] = field(default_factory=dict)
    """By code, and complete once the table has been walked."""

    def place(self, number: int) -> str:
        unit = {"csv": "line", "json": "record", "jsonl": "record"}.get(self.read_as.format, "row")
        return f"{unit} {number}"


def block_characters(width: int) -> int:
    """How much text to read at a time: enough rows to repay the work that each column costs."""
    return BLOCK_CHARACTERS * min(1 + width // 500, 3)


def fractions_parsed(text: pl.Series) -> pl.Series:
    """As floats if every cell is one or blank, and one like 2.5 rules out codes and counts like 1.234."""
    numbers = text.cast(pl.Float64, strict=False)
    are_floats = numbers.count() == (text != "").sum()
    return numbers if are_floats and text.head(1000).str.contains(r"\.(\d\d?|\d{4,})$").any() else text


def count_outside(strings: Sequence[pl.Series], block: bytes, sought: str) -> int:
    """How often something occurs in a block, other than in the columns of strings that were read from it."""
    if not (total := count(block, sought)) or not strings:
        return total
    return total - int(pl.concat(strings).str.count_matches(sought, literal=True).sum())


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
