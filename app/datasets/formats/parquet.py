"""Parquet files."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from app.datasets.cells import (
    LARGEST_EXACT_INTEGER,
    Cells,
    cells_from_values,
    map_distinct,
    nulled,
    typed_cells,
)
from app.datasets.columns.dates import in_utc
from app.datasets.formats.raw import RawTable, ReadLimits, RowBatch
from app.datasets.schemas import ReadAs
from models.wording import listing

_BATCH_CELLS = 1_000_000  # Several batches are in memory at once, at about 24 bytes a cell.
_FEWEST_BATCH_ROWS = 1000  # Fewer rows would not repay the work that each column of a wide table costs.
_DICTIONARY_BYTES = 2**24  # A dictionary is kept whole, so a larger column is not read as one.
_READ_OPTIONS = {
    "coerce_int96_timestamp_unit": "us",  # Nanoseconds, the default, overflow after the year 2262.
    "pre_buffer": False,  # This and the buffer keep a file of one huge row group from being loaded whole.
    "buffer_size": 2**16,
}
_READABLE_EXTENSIONS = (None, "arrow.uuid", "arrow.json")


def open_parquet(path: Path, limits: ReadLimits) -> RawTable:
    metadata = pq.read_metadata(path)
    width = metadata.num_columns
    limits.check_columns(width)
    # As a dictionary, a long text that repeats is held once, and so is refused before it fills the memory.
    chunks = map(metadata.row_group(0).column, range(width)) if metadata.num_row_groups else ()
    small = [at for at, chunk in enumerate(chunks) if chunk.total_uncompressed_size < _DICTIONARY_BYTES]
    batch_rows = max(_BATCH_CELLS // max(width, 1), _FEWEST_BATCH_ROWS)
    warnings: dict[str, str] = {}

    def walk() -> Iterator[RowBatch]:
        size = 0
        first = 1
        with pq.ParquetFile(path, read_dictionary=small, **_READ_OPTIONS) as file:
            for batch in file.iter_batches(batch_rows, use_threads=False):
                leaves = list(chain.from_iterable(map(_leaves, batch.schema, batch.columns)))
                if left_out := [field.name for field, _ in leaves if not _is_readable(field)]:
                    warnings["columns_left_out"] = f"Left out for their type: {listing(left_out)}."
                columns = [_cells(values) for field, values in leaves if _is_readable(field)]
                size += max(batch.nbytes, sum(int(cells.text.estimated_size()) for cells in columns))
                limits.check_bytes(size)
                names = [field.name for field, _ in leaves if _is_readable(field)]
                yield RowBatch(names, columns, range(first, first + batch.num_rows))
                first += batch.num_rows

    return RawTable(ReadAs(format="parquet"), walk, warnings)


def _leaves(field: pa.Field, values: pa.Array) -> Iterator[tuple[pa.Field, pa.Array]]:
    """A struct gives a column for each of its fields."""
    if pa.types.is_struct(field.type) and _is_readable(field):
        for child, child_values in zip(field.type, values.flatten(), strict=True):
            yield from _leaves(child.with_name(f"{field.name}.{child.name}"), child_values)
    else:
        yield field, values


def _is_readable(field: pa.Field) -> bool:
    """The numbers or bytes that store a period or an interval would mislead, so those are not read."""
    declared = (field.metadata or {}).get(b"ARROW:extension:name")
    extension = declared.decode() if declared else getattr(field.type, "extension_name", None)
    return extension in _READABLE_EXTENSIONS and not pa.types.is_fixed_size_binary(field.type)


def _cells(array: pa.Array) -> Cells:
    type = array.type
    rows = len(array)
    if pa.types.is_dictionary(type):
        return _cells(array.dictionary)[pl.Series(array.indices)]
    if pa.types.is_nested(type) or isinstance(type, pa.BaseExtensionType):
        return cells_from_values([None if value is None else str(value) for value in array.to_pylist()])
    if pa.types.is_timestamp(type):
        array = array.cast(pa.timestamp(type.unit))  # It holds UTC already, and Polars knows few zones.
    # A decimal goes by its digits, as that gives the nearest float.
    values = pl.Series(array.cast(pa.string()) if pa.types.is_decimal(type) else array)
    if values.dtype.is_numeric() or pa.types.is_decimal(type):
        numbers = values.cast(pl.Float64).fill_nan(None)
        is_whole = values.dtype.is_integer() or getattr(type, "scale", None) == 0
        is_unfit = numbers.abs() >= (LARGEST_EXACT_INTEGER if is_whole else math.inf)
        if not is_unfit.any():
            return typed_cells(rows, number=numbers)
        return Cells(nulled(values.cast(pl.String), ~is_unfit), {"number": nulled(numbers, is_unfit)})
    if values.dtype == pl.Boolean:
        return typed_cells(rows, boolean=values)
    if values.dtype in (pl.Date, pl.Datetime):
        return typed_cells(rows, datetime=in_utc(values))
    if values.dtype == pl.Duration:
        return typed_cells(rows, number=values.dt.total_seconds(fractional=True))
    if values.dtype == pl.Binary:
        return Cells(map_distinct(values, lambda value: value.decode(errors="backslashreplace"), pl.String))
    return Cells(values.cast(pl.String))
