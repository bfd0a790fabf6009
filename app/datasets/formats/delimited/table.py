"""What the first lines of delimited text say of the rest."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from app.datasets.formats.delimited.blocks import Blocks, ragged_row
from app.datasets.formats.delimited.lines import (
    find_delimiter,
    given_delimiter,
    head_lines,
    is_one_column_with_commas,
    numbered_rows,
    read_line,
)
from app.datasets.formats.delimited.regular import RegularBlocks, sample_decimal
from app.datasets.formats.layout.head import Layout, Row, find_layout
from app.datasets.formats.layout.trimming import table_rows
from app.datasets.formats.source import Batch, Limits, Source
from app.datasets.formats.text import Text
from app.datasets.schemas import ReadAs, ReadOptions
from models.errors import Notice


def open_delimited(text: Text, options: ReadOptions, limits: Limits) -> Source:
    csv.field_size_limit(limits.max_cell_length)
    skip = options.skip or 0
    with text.open() as file:
        lines = head_lines(islice(iter(partial(read_line, file, limits), ""), skip, None))
    delimiter, notices = _delimiter(lines, options)
    with text.open() as file:
        records = numbered_rows(islice(file, skip, None), delimiter, skip + 1, limits)
        numbers, head = [], []
        for span, row in islice(records, len(lines)):
            limits.check_columns(len(row))
            numbers.append(span.start)
            head.append(row)
    layout = _with_row_labels(find_layout(head, options), head, numbers, delimiter)
    body = head[layout.body :]
    reader = Blocks(text, delimiter, layout, limits, layout.notices | notices)
    width = len(layout.names)
    decimal = options.decimal or sample_decimal(body, width, delimiter)

    def blocks(as_text: bool) -> Iterator[Batch]:
        regular = RegularBlocks(delimiter, width, [] if as_text or decimal == delimiter else body, decimal)
        return reader.read(numbers[layout.body], regular) if body else iter(())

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
    raise ragged_row(*longer[0], named, delimiter)
