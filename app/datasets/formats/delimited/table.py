"""A table in delimited text: its first lines give the dialect and the layout, and the rest its rows."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from app.datasets.cells import Cells
from app.datasets.formats.delimited.records import Dialect, read_blocks
from app.datasets.formats.delimited.sniffing import find_dialect, is_one_column_with_commas
from app.datasets.formats.raw import RawTable, ReadLimits, RowBatch, quoted
from app.datasets.formats.text import TextFile
from app.datasets.layout.body import DataRows
from app.datasets.layout.head import HEAD_ROWS, Row, TableLayout, find_layout, is_value
from app.datasets.schemas import ReadAs, ReadOptions
from models.errors import Refusal

# The text is parsed in blocks of this size, so that memory does not grow with the file.
BLOCK_CHARACTERS = 2**22
_WIDE_COLUMNS = 300  # Each column of a block costs some work, so a block grows with every so many of them,
_MOST_GROWTH = 6  # to at most this many times its size.
_HEAD_CHARACTERS = 2**17  # Where lines are long, the head ends after this much,
_FEWEST_HEAD_ROWS = 12  # once it has this many rows.
_MOST_HEAD_LINES = 20_000  # The head ends here even if nearly all its lines are blank.


def open_delimited(text: TextFile, options: ReadOptions, limits: ReadLimits) -> RawTable:
    skip = options.skip or 0
    lines = head_lines(text, skip, limits)
    has_several_names = options.header is False or "," in ",".join(options.names)
    is_one_column = not options.delimiter and not has_several_names and is_one_column_with_commas(lines)
    dialect = Dialect(";", options.quote or '"') if is_one_column else find_dialect(lines, options, limits)
    with text.open(skip) as file:
        block = next(read_blocks(file, dialect, 1, skip + 1, sum(map(len, lines)), limits), None)
    head: dict[int, Row] = {}  # The records, by the line on which each starts.
    if block:
        head |= zip(block.lines.tolist(), block.frame.fill_null("").rows(), strict=True)
        head = dict(sorted((head | block.odd_rows(dialect, limits)).items())[: len(lines)])
    layout = find_layout(list(head.values()), options)
    offsets = [line - 1 for line in head] + [sys.maxsize]  # How many lines stand above each record.
    layout = _with_row_names(layout, head, lines[offsets[layout.start] - skip :], dialect)
    if is_one_column:
        layout.warnings["one_column"] = (
            "The first line has one name, so the commas below it were read as part of the numbers. "
            "If they part columns, set `delimiter=comma`."
        )
    body = DelimitedBody(text, dialect, layout, limits)
    rows = DataRows(partial(body.batches, offsets[layout.body]), layout, tuple(options.na))
    read_as = ReadAs(format="csv", header=layout.header, skip=offsets[layout.start], **dialect._asdict())
    return RawTable(read_as, rows.walk, layout.warnings)


def head_lines(text: TextFile, skip: int, limits: ReadLimits) -> list[str]:
    lines: list[str] = []
    characters = 0
    filled = 0
    with text.open(skip) as file:
        while filled < HEAD_ROWS and len(lines) < _MOST_HEAD_LINES and (line := limits.read_line(file)):
            lines.append(line)
            characters += len(line)
            filled += not line.isspace()
            if characters > _HEAD_CHARACTERS and filled >= _FEWEST_HEAD_ROWS:
                break
    return lines


def _with_row_names(
    layout: TableLayout, head: dict[int, Row], lines: list[str], dialect: Dialect
) -> TableLayout:
    """Accounts for rows that are longer than their header, as when R writes no name over its row names."""
    header, *below = list(head.items())[layout.start :]
    named = len(header[1])
    body = {number: row for number, row in below if any(row)}
    longer = [number for number, row in body.items() if "".join(row[named:]).strip()]
    if not layout.header or not longer:
        return layout
    row_names = {row[0] for row in body.values()}
    are_row_names = len(row_names) == len(body) and all(len(row) == named + 1 for row in body.values())
    # Between commas, the extra cell may as well come from a decimal comma, so two of R's habits must show.
    habits = [
        all(line.startswith('"') for line in lines if not line.isspace()),
        all(name.isdecimal() for name in row_names),
        any("." in cell and is_value(cell) for row in body.values() for cell in row),
    ]
    if are_row_names and (dialect.delimiter != "," or sum(habits) >= 2):
        return replace(layout, names=["", *layout.names[:named]])
    raise _ragged_row(longer[0], body[longer[0]], named, dialect.delimiter)


@dataclass(frozen=True)
class DelimitedBody:
    """The rows below a header, each brought to the table's width."""

    text: TextFile
    dialect: Dialect
    layout: TableLayout
    limits: ReadLimits
    comment_marks: tuple[str, ...] = ("# ", "```")

    def batches(self, skip: int) -> Iterator[RowBatch]:
        width = len(self.layout.names)
        characters = BLOCK_CHARACTERS * min(1 + width // _WIDE_COLUMNS, _MOST_GROWTH)
        with self.text.open(skip) as file:
            for block in read_blocks(file, self.dialect, width, skip + 1, characters, self.limits):
                frame = block.frame
                lines = block.lines
                odd_rows = block.odd_rows(self.dialect, self.limits)
                if rows := {line: fit for line, row in odd_rows.items() if (fit := self._fitted(row, line))}:
                    lines = np.append(lines, list(rows))
                    frame = frame.vstack(pl.DataFrame(list(rows.values()), frame.schema, orient="row"))
                    frame = frame[lines.argsort()]
                yield RowBatch(
                    self.layout.names, [Cells(column) for column in frame], np.sort(lines).tolist()
                )

    def _fitted(self, row: Row, line: int) -> Row:
        """Returns a row of another width at the table's width, or no cells for a blank line or comment."""
        names = self.layout.names
        delimiter = self.dialect.delimiter
        if not "".join(row).strip(" \t\x1a") or row[0].startswith(self.comment_marks):
            return []
        # Between spaces, nothing shows which cell a short row lacks.
        is_unaligned = len(row) < len(names) and delimiter == " " and any(map(is_value, row))
        if is_unaligned or "".join(row[len(names) :]).strip():
            raise _ragged_row(line, row, len(names), delimiter)
        is_short = any(names[len(row) :]) or (len(row) < len(names) and not self.layout.header)
        is_remark = len(row) == 1 and " " in row[0]
        if is_short and not is_remark and "short_rows" not in self.layout.warnings:
            self.layout.warnings["short_rows"] = (
                f"Line {line} has {len(row)} of the table's {len(names)} cells. In such rows the last cells "
                "were taken to be missing. If a cell was lost further left, correct the file."
            )
        return [*row[: len(names)], *[""] * (len(names) - len(row))]


def _ragged_row(line: int, row: Row, width: int, delimiter: str) -> Refusal:
    return Refusal(
        "ragged_row",
        f"Line {line} has {len(row)} cells where the table has {width}: {quoted(delimiter.join(row))}. "
        f"Put quotes around a cell that holds {delimiter!r} or nothing, "
        "or set `delimiter=`, `quote=` or `skip=`.",
    )
