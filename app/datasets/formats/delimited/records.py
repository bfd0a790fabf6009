"""Delimited text, split into records and cells a block of lines at a time."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple, TextIO

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv

from app.core.counting import count
from app.datasets.formats.delimited.quotes import Quoting
from app.datasets.formats.raw import ReadLimits, quoted
from models.arrays import Integers
from models.errors import Refusal

_FURTHER_CHARACTERS = 2**16  # A block that ends inside a quoted cell grows by this much at a time.


class Dialect(NamedTuple):
    delimiter: str
    """A space stands for any run of spaces and tabs."""
    quote: str
    """This is "none" if quotes are ordinary characters."""


class RecordBlock(NamedTuple):
    """Some records. Those with the expected number of cells are in `frame`, and the others are misfits."""

    frame: pl.DataFrame
    lines: Integers
    """The line on which each row of the frame starts."""
    misfits: dict[int, csv.InvalidRow]
    """These are keyed by the line on which they start."""
    unclosed_quote: Refusal | None

    def odd_rows(self, dialect: Dialect, limits: ReadLimits) -> dict[int, list[str]]:
        """Returns the cells of each misfit by line, and refuses a block with a quote that never closes."""
        if self.unclosed_quote:
            raise self.unclosed_quote
        lines_by_width = defaultdict(list)
        for line, misfit in self.misfits.items():
            lines_by_width[misfit.actual_columns].append(line)
        limits.check_columns(max(lines_by_width, default=0))
        rows: dict[int, list[str]] = {}
        for width, lines in lines_by_width.items():
            frame, _ = _parse(
                "".join(self.misfits[line].text + "\n" for line in lines).encode(), dialect, width
            )
            rows.update(zip(lines, ([cell or "" for cell in row] for row in frame.rows()), strict=True))
        return dict(sorted(rows.items()))


def read_blocks(
    file: TextIO, dialect: Dialect, width: int, first_line: int, characters: int, limits: ReadLimits
) -> Iterator[RecordBlock]:
    """Yields the rest of an open file, in blocks of about so many characters that end with a record."""
    quoting = None if dialect.quote == "none" else Quoting(dialect.delimiter, dialect.quote)

    def read_lines(size: int) -> str:
        text = (file.read(size) + limits.read_line(file)).replace("\0", "")
        text += "\n" if text and not text.endswith("\n") else ""
        if dialect.delimiter == " ":
            return b"\n".join(b" ".join(line.split()) for line in text.encode().split(b"\n")).decode()
        return text

    while text := read_lines(characters):
        further = (
            read_lines(_FURTHER_CHARACTERS) for _ in range(limits.max_cell_length // _FURTHER_CHARACTERS + 1)
        )
        text, offset = quoting.standardise(text, partial(next, further, "")) if quoting else (text, None)
        data = text.encode()
        frame, misfits = _parse(data, dialect, width)
        # A quoted cell may hold line ends, so a record may be several lines high.
        places = [misfit.number - 1 for misfit in misfits]
        heights = np.ones(frame.height + len(misfits), int)
        if len(heights) != count(data, "\n"):
            line_ends = frame.select(pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True)))
            heights[np.delete(np.arange(len(heights)), places)] += line_ends.to_series().to_numpy()
            heights[places] = [1 + misfit.text.count("\n") for misfit in misfits]
        starts = first_line + heights.cumsum() - heights
        by_line = dict(zip(starts[places].tolist(), misfits, strict=True))
        unclosed = None if offset is None else _unclosed_quote(text, offset, first_line, dialect.quote)
        yield RecordBlock(frame, np.delete(starts, places), by_line, unclosed)
        first_line += int(heights.sum())


def _parse(data: bytes, dialect: Dialect, width: int) -> tuple[pl.DataFrame, list[csv.InvalidRow]]:
    """Returns the records of that width, with blank lines as rows of nulls, and the other records."""
    misfits = []

    def set_aside(row: csv.InvalidRow) -> str:
        misfits.append(row)
        return "skip"

    types = {str(position): pa.string() for position in range(width)}
    # Only on a single thread does the parser number the records that it sets aside.
    reading = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=len(data) + 1)
    parsing = csv.ParseOptions(
        newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
    )
    parsing.quote_char = dialect.quote != "none" and dialect.quote
    parsing.delimiter = dialect.delimiter
    nulls = csv.ConvertOptions(
        check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
    )
    return pl.DataFrame(csv.read_csv(pa.py_buffer(data), reading, parsing, nulls)), misfits


def _unclosed_quote(text: str, offset: int, first_line: int, quote: str) -> Refusal:
    line = first_line + text.count("\n", 0, offset)
    cell = text[offset : text.index("\n", offset)].lstrip(quote).partition(quote)[0]
    return Refusal(
        "unclosed_quote",
        f"A quote on line {line} is never closed: {quoted(quote + cell)}. Close it, write a quote inside a "
        f"quoted cell as {quote * 2}, or set `quote=none` if the file's quotes are part of its text.",
    )
