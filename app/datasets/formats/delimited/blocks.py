"""The rows of delimited text. Polars reads each block that is regular, and the csv module the others."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TextIO

import polars as pl

from app.core.counting import count
from app.datasets.formats.delimited.lines import (
    numbered_rows,
    read_line,
)
from app.datasets.formats.delimited.regular import RegularBlocks, row_lines
from app.datasets.formats.layout.head import Layout, Row, is_value
from app.datasets.formats.source import Batch, Limits, block_characters, quoted
from app.datasets.formats.text import Text
from models.errors import Notice, Refusal

FOOT_BYTES = 2**16
_LINES_IN_A_CELL = 100


def ragged_row(number: int, row: Row, width: int, delimiter: str) -> Refusal:
    return Refusal(
        "ragged_row",
        f"Line {number} has {len(row)} cells where the table has {width}: {quoted(delimiter.join(row))}. "
        f"Put quotes around a cell that holds {delimiter!r} or nothing, or set `delimiter=` or `skip=`.",
    )


@dataclass(frozen=True)
class Blocks:
    text: Text
    delimiter: str
    layout: Layout
    limits: Limits
    notices: dict[str, Notice]

    def read(self, number: int, regular: RegularBlocks) -> Iterator[Batch]:
        """The rows from that line on."""
        with self.text.open() as file:
            for _ in range(number - 1):
                file.readline()
            while block := self._next_block(file):
                rows = block.rstrip(b"\n")
                if (frame := regular.read(rows)) is None:
                    batch, number = self._irregular(block.decode(), file, number, regular)
                    yield batch
                else:
                    yield Batch(self.layout.names, frame.get_columns(), row_lines(frame, rows, number))
                    number += count(block, "\n")

    def _next_block(self, file: TextIO) -> bytes:
        """Whole lines in UTF-8, up to the end of a quoted cell if that is near."""
        parts = [file.read(block_characters(len(self.layout.names))).encode()]
        quotes = count(parts[0], '"')
        while len(parts) == 1 or (quotes % 2 and len(parts) < _LINES_IN_A_CELL):
            parts.append(read_line(file, self.limits).encode())
            quotes += parts[-1].count(b'"')
        if self.text.path.stat().st_size - file.buffer.tell() < FOOT_BYTES:
            parts.append(file.read().encode())  # Totals and notes are told by the rows above them.
        return b"".join(parts)

    def _irregular(self, block: str, rest: TextIO, first: int, regular: RegularBlocks) -> tuple[Batch, int]:
        """The block's rows and the next line's number. A quoted cell may run on past the block."""
        lines, width = io.StringIO(block).readlines(), len(self.layout.names)
        places, cells = [], list[str]()
        for span, row in numbered_rows(
            chain(lines, iter(rest.readline, "")), self.delimiter, first, self.limits
        ):
            if len(row) == width or (row := self._fitted(row, span.start)):
                places.append(span.start)
                cells += row
            if span.stop >= first + len(lines):
                break
        table = pl.Series(cells, dtype=pl.String)
        columns = [regular.parsed(at, table.gather_every(width, at)) for at in range(width)]
        return Batch(self.layout.names, columns, places), span.stop

    def _fitted(self, row: Row, number: int) -> Row:
        """A row of another width, at the table's; or nothing, for a blank line or a comment."""
        width = len(self.layout.names)
        if not "".join(row).strip(" \t\x1a") or row[0].startswith(("# ", "```")):
            return []
        if "".join(row[width:]).strip():
            raise ragged_row(number, row, width, self.delimiter)
        if len(row) < width and self.delimiter == " " and any(map(is_value, row)):
            raise ragged_row(number, row, width, self.delimiter)  # Spaces do not show which cell is absent.
        is_short = any(self.layout.names[len(row) :]) or (len(row) < width and not self.layout.header)
        if is_short and (len(row) > 1 or " " not in row[0]):
            message = (
                f"Line {number} has {len(row)} of the table's {width} cells. In such rows the last cells "
                "were taken to be missing. If a cell was lost further left, correct the file."
            )
            self.notices.setdefault("short_rows", Notice("short_rows", message))
        return [*row[:width], *[""] * (width - len(row))]
