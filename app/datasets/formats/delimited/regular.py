"""The fast way through delimited text: blocks of whole rows, which Polars reads without loss."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from app.core.counting import count
from app.datasets.formats.layout.head import Row
from app.datasets.formats.source import count_outside, fractions_parsed
from models.values import MARKS, Mark, Spelling, is_missing, parse_amount

_WHOLE = re.compile(r"-?(0|[1-9]\d{0,14})")
_PLAIN = {mark: re.compile(rf"-?\d+([{mark}]\d+)?([eE][-+]?\d+)?") for mark in MARKS}


class RegularBlocks:
    """Has Polars parse numbers along with the lines, which halves the time, wherever that can lose nothing.

    The first rows say which columns to try that on. A column that disappoints is read as text from then on.
    """

    def __init__(self, delimiter: str, width: int, sample: Sequence[Row], decimal: Mark) -> None:
        self._delimiter, self._decimal = delimiter, decimal
        self._names = [str(position) for position in range(width)]
        self._types: dict[str, type[pl.DataType]] = {}
        self._marker = ""
        for name, cells in zip(self._names, _columns(sample, width), strict=False):
            if (number_type := _number_type(cells, decimal)) is not None:
                self._types[name] = number_type
                self._marker = max([self._marker, *(cell for cell in cells if not cell[-1].isdecimal())])
        if list(self._types.values()).count(pl.Int64) * 20 < width:
            self._drop(pl.Int64)  # Too few to repay the search for leading zeros.

    def read(self, data: bytes) -> pl.DataFrame | None:
        """The block's rows, or None if it is not regular."""
        delimiter = self._delimiter.encode()
        if delimiter == b" " and _is_padded(data):
            data = b"\n".join(b" ".join(line.split()) for line in data.split(b"\n"))
        if b'"' in data and not _quotes_wrap_cells(data, delimiter):
            return None
        if pl.Int64 in self._types.values() and _has_leading_zero(data, delimiter):
            self._drop(pl.Int64)
        frame = self._parse(data, self._types)
        if frame is not None and self._decimal == "," and count_outside(_strings(frame), data, "."):
            self._drop(pl.Float64)  # Polars would take a thousands point for a decimal one.
            frame = self._parse(data, self._types)
        if frame is not None and self._marker and _has_null_row(frame):
            return self._parse(data, {})  # A row of markers is a row, and a blank one is not.
        if frame is None and self._types and (frame := self._parse(data, {})) is not None:
            self._types = {name: kind for name, kind in self._types.items() if self._fits(frame[name], kind)}
        return frame

    def parsed(self, at: int, text: pl.Series) -> pl.Series:
        """A column of a block that was not regular."""
        is_float = self._decimal == "." and self._types.get(self._names[at]) == pl.Float64
        return fractions_parsed(text) if is_float else text

    def _parse(self, data: bytes, types: dict[str, type[pl.DataType]]) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(
                data,
                has_header=False,
                separator=self._delimiter,
                schema={name: types.get(name, pl.String) for name in self._names},
                null_values=dict.fromkeys(types, self._marker) if types and self._marker else None,
                decimal_comma=self._decimal == "," and pl.Float64 in types.values(),
            )
        except pl.exceptions.PolarsError:
            return None
        # Polars fills a short row without a word, so the delimiters are counted.
        if frame.to_series(-1).has_nulls():
            rows = frame.height - (_blank_lines(data) if count(data, "\n") + 1 == frame.height else 0)
            if count_outside(_strings(frame), data, self._delimiter) != rows * (frame.width - 1):
                return None
        return frame

    def _fits(self, text: pl.Series, number_type: type[pl.DataType]) -> bool:
        text = text.filter(text != self._marker).str.replace(self._decimal, ".", literal=True)
        return not text.cast(number_type, strict=False).has_nulls()

    def _drop(self, number_type: type[pl.DataType]) -> None:
        self._types = {name: kind for name, kind in self._types.items() if kind != number_type}


def row_lines(frame: pl.DataFrame, data: bytes, first: int) -> Sequence[int]:
    """The line that each row starts on. A quoted cell may hold several."""
    if b'"' not in data or count(data, "\n") < frame.height:
        return range(first, first + frame.height)
    lines = pl.sum_horizontal(pl.repeat(1, pl.len()), pl.col(pl.String).str.count_matches("\n"))
    return frame.select(first + lines.cum_sum() - lines).to_series().to_list()


def sample_decimal(sample: Sequence[Row], width: int, delimiter: str) -> Mark:
    """The comma, if only it gives columns of plain fractions."""
    if delimiter == ",":
        return "."
    columns = _columns(sample, width)
    shown = [mark for mark in MARKS if any(_number_type(cells, mark) == pl.Float64 for cells in columns)]
    return "," if shown == [","] else "."


def _columns(sample: Sequence[Row], width: int) -> list[set[str]]:
    """Each column's distinct cells that are not blank."""
    rows = (row for row in sample if len(row) == width)
    return [set(map(str.strip, cells)) - {""} for cells in zip(*rows, strict=True)]


def _number_type(cells: set[str], decimal: Mark) -> type[pl.DataType] | None:
    """Floats need a cell like 2.5 to show that the column holds neither codes nor counts like 1.234."""
    others = [cell for cell in cells if not _PLAIN[decimal].fullmatch(cell)]
    if (
        len(others) == len(cells)
        or len(others) > 1
        or not all(is_missing(cell, Spelling()) for cell in others)
    ):
        return None
    numbers = cells.difference(others)
    if all(map(_WHOLE.fullmatch, numbers)):
        return pl.Int64
    rival: Mark = "," if decimal == "." else "."
    return pl.Float64 if any(not parse_amount(cell, rival) for cell in numbers) else None


def _blank_lines(data: bytes) -> int:
    """Each gives a row of nulls, which is dropped later."""
    ends = np.frombuffer(b"\n" + data, np.uint8) == ord("\n")
    return int(np.count_nonzero(ends[1:] & ends[:-1]))


def _is_padded(data: bytes) -> bool:
    """Whether spaces do more than part cells, in which case Polars would see empty cells among them."""
    gaps = np.frombuffer(b" " + data + b" ", np.uint8) <= ord(" ")
    return b"\t" in data or bool((gaps[1:] & gaps[:-1]).any())


def _quotes_wrap_cells(data: bytes, delimiter: bytes) -> bool:
    """Whether each quote opens a cell, closes one, or is doubled. Polars drops or trips on any other."""
    octets = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(octets == ord('"'))
    outside = octets[quotes[::2] - 1].tobytes() + octets[quotes[1::2] + 1].tobytes()
    return len(quotes) % 2 == 0 and not outside.translate(None, delimiter + b'\n"')


def _has_leading_zero(data: bytes, delimiter: bytes) -> bool:
    """Whether a cell may start like 007: after a delimiter, a line's end, a space or a quote."""
    octets = np.frombuffer(data, np.uint8)
    for start in range(0, len(data), 2**17):  # Pieces that stay in the processor's cache.
        piece = octets[start : start + 2**17 + 2]
        opens = (piece[:-2] == delimiter[0]) | (piece[:-2] <= ord('"'))
        if (opens & (piece[1:-1] == ord("0")) & (piece[2:] - ord("0") < 10)).any():
            return True
    return data[:1] == b"0" and data[1:2].isdigit()


def _has_null_row(frame: pl.DataFrame) -> bool:
    return (
        all(column.has_nulls() for column in frame)
        and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item()
    )


def _strings(frame: pl.DataFrame) -> list[pl.Series]:
    return [column for column in frame if column.dtype == pl.String]
