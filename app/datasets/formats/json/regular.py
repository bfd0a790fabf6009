"""The fast way through JSON: blocks of records that Polars reads without loss."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import orjson
import polars as pl

from app.datasets.columns.cells import magnitude
from app.datasets.formats.source import Limits, count_outside

_SAMPLE_RECORDS = 100
_SAMPLE_BYTES = 2**17


def read_regular(text: str, limits: Limits) -> tuple[pl.DataFrame, int] | None:
    """The whole records that the text starts with, and the characters that they take up."""
    data = text.encode()
    octets = np.frombuffer(data, np.uint8)
    braces = np.flatnonzero((octets == ord("{")) | (octets == ord("}")))
    depth = np.cumsum(np.where(octets[braces] == ord("{"), 1, -1))
    ends = braces[depth == 0] + 1
    if not len(ends) or depth.max() > limits.max_nesting or octets[ends[:-1]].tobytes().strip(b", \n"):
        return None
    # One record to a line. If a brace in a string has misled the count, the lines do not parse.
    lines = np.frombuffer(data[: ends[-1]].replace(b"\n", b" "), np.uint8).copy()
    lines[ends[:-1]] = ord("\n")
    frame = _read_lines(lines.tobytes(), len(ends))
    if frame is None or (depth.max() > 1 and any("." in name for name in frame.columns)):
        return None  # The key "a.b" and the b within a are one column, which Polars would make two.
    return (frame, len(text) - len(data[ends[-1] :].decode()))


def _read_lines(block: bytes, records: int) -> pl.DataFrame | None:
    """Types come from the first records or, if the rest have more to them, from all."""
    sample = block[: block.find(b"\n", _SAMPLE_BYTES) + 1 or None].splitlines()[:_SAMPLE_RECORDS]
    for sampled in len(sample), None:
        with suppress(pl.exceptions.PolarsError, orjson.JSONDecodeError):
            found = pl.Struct(pl.scan_ndjson(block, infer_schema_length=sampled).collect_schema())
            if not 0 < _width(found) * records <= len(block):
                return None  # Arrays, or mostly gaps, which could fill the memory.
            frame = pl.read_ndjson(block, schema=_in_order(found, map(orjson.loads, sample)).to_schema())
            members = list(_members(frame))
            if frame.height == records and (keys := _keys_if_all_read(members, block)):
                return frame if _keeps_types(members, keys, block) else None
    return None


def _in_order(dtype: Any, sample: Iterable[Any]) -> Any:
    """With its fields as the file has them. Polars shuffles any more than 32."""
    if not isinstance(dtype, pl.Struct):
        return dtype
    fields, objects = dtype.to_schema(), [value for value in sample if isinstance(value, dict)]
    names = filter(fields.__contains__, dict.fromkeys(chain(*objects, sorted(fields))))
    return pl.Struct({name: _in_order(fields[name], (one.get(name) for one in objects)) for name in names})


def _width(dtype: object) -> float:
    if isinstance(dtype, pl.Struct):
        return sum(_width(field.dtype) for field in dtype.fields)
    return np.inf if dtype == pl.List else 1


def _keys_if_all_read(members: list[pl.Series], block: bytes) -> int | None:
    """Polars drops a late or repeated key without a word, so the keys are counted by their colons."""
    strings = [member for member in members if member.dtype == pl.String]
    filled, gaps = sum(member.count() for member in members), sum(member.null_count() for member in members)
    keys = count_outside(strings, block, ":")
    # Gaps are all left out, or all written as null.
    nulls = (count_outside(strings, block, null) for null in (":null", ": null"))
    is_all = keys == filled or (keys == filled + gaps and sum(nulls) == gaps)
    hides_colons = b"\\" in block and re.search(rb"\\u003[aA]", block)
    return keys if is_all and not hides_colons else None


def _keeps_types(members: list[pl.Series], keys: int, block: bytes) -> bool:
    """Polars rounds a long number, and makes a string of any value among strings, which quotes show."""
    strings = [member for member in members if member.dtype == pl.String]
    quoted = keys + sum(member.count() for member in strings)
    largest = max((magnitude(member) for member in members if member.dtype == pl.Float64), default=0)
    return largest < 2**53 and count_outside(strings, block, '"') == 2 * quoted


def _members(frame: pl.DataFrame) -> Iterator[pl.Series]:
    for column in frame:
        yield (column := column.alias(""))
        if column.dtype == pl.Struct:
            yield from _members(column.drop_nulls().struct.unnest())
