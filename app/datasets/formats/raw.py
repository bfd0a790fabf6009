"""Every format gives a table's cells a batch of rows at a time, and obeys the same limits."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TextIO

import polars as pl

from app.datasets.cells import Cells, typed_cells
from app.datasets.schemas import ReadAs
from models.errors import Refusal

_LONG_CELLS_IN_A_LINE = 16  # A line may hold this many cells of the greatest length,
_CHARACTERS_FOR_A_COLUMN = 400  # or this much for each column allowed.
_QUOTED_CHARACTERS = 60  # A message shows this much of a user's text, which is enough to find it in the file.


@dataclass(frozen=True)
class RowBatch:
    names: Sequence[str]
    """A column without a name has an empty one. A later batch may add names at the end."""
    columns: Sequence[Cells]
    places: Sequence[int]
    """The number of each row's line, record or sheet row, for messages."""

    def column(self, position: int) -> Cells:
        """A column that first appears in a later batch is empty in this one."""
        return self.columns[position] if position < len(self.columns) else typed_cells(len(self.places))

    def filter(self, kept: pl.Series) -> "RowBatch":
        rows = kept.arg_true()
        places = pl.Series(self.places, dtype=pl.Int64)[rows].to_list()
        return RowBatch(self.names, [column[rows] for column in self.columns], places)


@dataclass(frozen=True)
class RawTable:
    read_as: ReadAs
    walk: Callable[[], Iterator[RowBatch]]
    """Each call walks the table from its start."""
    warnings: dict[str, str] = field(default_factory=dict)
    """These messages are keyed by code, and are complete once the table has been walked."""

    def batches(self) -> Iterator[RowBatch]:
        """Walks the table, parsing the next batch on a thread while the caller works on this one."""
        batches = self.walk()
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, batches, None)
            while batch := coming.result():
                coming = thread.submit(next, batches, None)
                yield batch

    def place(self, number: int) -> str:
        nouns = {"csv": "line", "arff": "line", "json": "record", "jsonl": "record"}
        return f"{nouns.get(self.read_as.format, 'row')} {number}"


@dataclass(frozen=True)
class ReadLimits:
    max_upload_bytes: int
    max_columns: int
    max_cell_length: int
    max_nesting: int

    def check_bytes(self, size: int) -> None:
        if size > self.max_upload_bytes:
            found = f"Once decompressed, the file is over the limit of {self.max_upload_bytes:,} bytes."
            raise Refusal("body_too_large", f"{found} Send fewer rows, or raise LINSERVE_MAX_UPLOAD_BYTES.")

    def check_columns(self, count: int) -> None:
        if count > self.max_columns:
            found = f"The table has {count:,} columns or more, and the limit is {self.max_columns:,}."
            raise Refusal("too_many_columns", f"{found} Send fewer, or raise LINSERVE_MAX_COLUMNS.")

    def check_depth(self, depth: float) -> None:
        if depth > self.max_nesting:
            found = f"The JSON is nested more than {self.max_nesting} deep."
            raise Refusal("nested_too_deep", f"{found} Flatten its records, or raise LINSERVE_MAX_NESTING.")

    def read_line(self, file: TextIO) -> str:
        """Reads to the end of the line, but refuses a file without line ends before it fills the memory."""
        longest = max(
            _LONG_CELLS_IN_A_LINE * self.max_cell_length, _CHARACTERS_FOR_A_COLUMN * self.max_columns
        )
        if len(line := file.readline(longest)) == longest:
            found = f"A line is over {longest:,} characters long, starting with {quoted(line)}."
            remedy = "If it is one row, raise LINSERVE_MAX_CELL_LENGTH or LINSERVE_MAX_COLUMNS."
            raise Refusal("line_too_long", f"{found} {remedy}")
        return line


def quoted(text: str) -> str:
    """Returns a user's text in quotes, cut short for a message."""
    return repr(text if len(text) <= _QUOTED_CHARACTERS else text[: _QUOTED_CHARACTERS - 3] + "...")
