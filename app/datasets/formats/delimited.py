"""Delimited text. Polars reads each block that is regular, and the csv module the others."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import TextIO

from app.datasets.formats.layout import Layout, Row, find_layout, is_value
from app.datasets.formats.lines import (
    find_delimiter,
    given_delimiter,
    head_lines,
    is_one_column_with_commas,
    numbered_rows,
    read_line,
)
from app.datasets.formats.regular import RegularBlocks, sample_decimal
from app.datasets.formats.source import Batch, Limits, Source, quoted, text_columns
from app.datasets.formats.text import Text
from app.datasets.formats.trimming import table_rows
from app.datasets.schemas import ReadAs, ReadOptions
from models.errors import Notice, Refusal

BLOCK_CHARACTERS = 2**23
FOOT_BYTES = 2**16


def open_delimited(text: Text, options: ReadOptions, limits: Limits) -> Source:
    csv.field_size_limit(limits.max_cell_length)
    skip = options.skip or 0
    with text.open() as file:
        lines = head_lines(islice(iter(partial(read_line, file, limits), ""), skip, None))
    delimiter, notices = _delimiter(lines, options)
    with text.open() as file:
        records = numbered_rows(islice(file, skip, None), delimiter, skip + 1, limits)
        numbers, head = [], []
        for number, row in islice(records, len(lines)):
            limits.check_columns(len(row))
            numbers.append(number)
            head.append(row)
    layout = _with_row_labels(find_layout(head, options), head, numbers, delimiter)
    body = head[layout.body :]
    reader = _Reader(text, delimiter, layout, limits, layout.notices | notices)
    width = len(layout.names)
    decimal = options.decimal or sample_decimal(body, width, delimiter)

    def blocks(as_text: bool) -> Iterator[Batch]:
        regular = RegularBlocks(delimiter, width, [] if as_text or decimal == delimiter else body, decimal)
        return reader.blocks(numbers[layout.body], regular) if body else iter(())

    def batches(as_text: bool) -> Iterator[Batch]:
        return table_rows(partial(blocks, as_text), layout, options.na, reader.notices)

    read_as = ReadAs(
        format="csv",
        delimiter=delimiter,
        decimal=decimal,
        header=layout.header,
        skip=numbers[layout.start] - 1,
    )
    return Source(read_as, batches, reader.notices)


def _delimiter(lines: Sequence[str], options: ReadOptions) -> tuple[str, dict[str, Notice]]:
    if options.delimiter:
        return given_delimiter(options.delimiter), {}
    if options.header is False or "," in ",".join(options.names) or not is_one_column_with_commas(lines):
        return find_delimiter(lines), {}
    message = (
        "The first line has one name, so the commas below it were read as part of the numbers. "
        "If they part columns, set `delimiter=comma`."
    )
    return ";", {"one_column": Notice("one_column", message)}


def _with_row_labels(layout: Layout, head: Sequence[Row], numbers: Sequence[int], delimiter: str) -> Layout:
    """Account for rows that are longer than their header, as when R writes no name over its row labels."""
    named = len(head[layout.start])
    body = [(number, row) for number, row in zip(numbers, head, strict=True) if any(row)]
    body = [(number, row) for number, row in body if number > numbers[layout.start]]
    longer = [(number, row) for number, row in body if "".join(row[named:]).strip()]
    if not layout.header or not longer:
        return layout
    if (
        delimiter != ","
        and all(len(row) == named + 1 for _, row in body)
        and len({r[0] for _, r in body}) == len(body)
    ):
        return replace(layout, names=["", *layout.names[:named]])
    raise _ragged_row(*longer[0], named, delimiter)


def _ragged_row(number: int, row: Row, width: int, delimiter: str) -> Refusal:
    return Refusal(
        "ragged_row",
        f"Line {number} has {len(row)} cells where the table has {width}: {quoted(delimiter.join(row))}. "
        f"Put quotes around a cell that holds {delimiter!r} or nothing, or set `delimiter=` or `skip=`.",
    )


@dataclass(frozen=True)
class _Reader:
    text: Text
    delimiter: str
    layout: Layout
    limits: Limits
    notices: dict[str, Notice]

    def blocks(self, number: int, regular: RegularBlocks) -> Iterator[Batch]:
        """The rows from that line on."""
        size = self.text.path.stat().st_size
        with self.text.open() as file:
            for _ in range(number - 1):
                file.readline()
            while block := file.read(BLOCK_CHARACTERS) + read_line(file, self.limits):
                if size - file.buffer.tell() < FOOT_BYTES:
                    block += file.read()  # Totals and notes are told by the rows above them.
                lines = block.rstrip("\n")
                if (frame := regular.read(lines.encode())) is None:
                    batch, number = self._irregular(block, file, number)
                    yield batch
                else:
                    yield Batch(self.layout.names, frame.get_columns(), range(number, number + frame.height))
                    number += frame.height - 1 + len(block) - len(lines)

    def _irregular(self, block: str, rest: TextIO, first: int) -> tuple[Batch, int]:
        """The block's rows and the next line's number. A quoted cell may run on past the block."""
        lines = io.StringIO(block).readlines()
        width, after = len(self.layout.names), first + len(lines)
        places, rows = [], []

        def overrun() -> Iterator[str]:
            nonlocal after
            while line := rest.readline():
                after += 1
                yield line

        end = after
        for number, row in numbered_rows(chain(lines, overrun()), self.delimiter, first, self.limits):
            if len(row) == width or (row := self._fitted(row, number)):
                places.append(number)
                rows.append(row)
            if after > end or number + sum(cell.count("\n") for cell in row) + 1 >= end:
                break
        return Batch(self.layout.names, text_columns(rows, width), places), after

    def _fitted(self, row: Row, number: int) -> Row:
        """A row of another width, at the table's; or nothing, for a blank line or a comment."""
        width = len(self.layout.names)
        if not "".join(row).strip(" \t\x1a") or row[0].startswith(("# ", "```")):
            return []
        if "".join(row[width:]).strip():
            raise _ragged_row(number, row, width, self.delimiter)
        if len(row) < width and self.delimiter == " " and any(map(is_value, row)):
            raise _ragged_row(number, row, width, self.delimiter)  # Spaces do not show which cell is absent.
        is_short = any(self.layout.names[len(row) :]) or (len(row) < width and not self.layout.header)
        if is_short and (len(row) > 1 or " " not in row[0]):
            message = (
                f"Line {number} has {len(row)} of the table's {width} cells. In such rows the last cells "
                "were taken to be missing. If a cell was lost further left, correct the file."
            )
            self.notices.setdefault("short_rows", Notice("short_rows", message))
        return [*row[:width], *[""] * (width - len(row))]
