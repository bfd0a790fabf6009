"""What every format gives: a table's cells, a batch of rows at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from app.datasets.schemas import ReadAs
from models.errors import Notice, Refusal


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


@dataclass(frozen=True)
class Batch:
    """Some rows. A column is String, or Int64 or Float64 where the format has read its numbers already."""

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


def text_columns(rows: Sequence[Sequence[str | None]], width: int) -> list[pl.Series]:
    """Rows of equal width, turned into columns."""
    return [
        pl.Series(cells, dtype=pl.String) for cells in (zip(*rows, strict=True) if rows else [()] * width)
    ]


def quoted(text: str) -> str:
    """A user's text, short enough for a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
