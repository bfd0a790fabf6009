"""Tables whose columns come typed: Parquet, and the JSON that Polars has read."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.datasets.columns.dates import in_utc
from app.datasets.formats.source import Batch, Limits, Source, quoted
from app.datasets.schemas import ReadAs
from models.errors import Refusal

BATCH_CELLS = 4_000_000
_STRINGS = (pl.String, pl.Categorical, pl.Enum, pl.Null)


def open_parquet(path: Path, limits: Limits) -> Source:
    table = pl.scan_parquet(path, glob=False)
    width = table.collect_schema().len()
    limits.check_columns(width)
    height = table.select(pl.len()).collect().item()
    step = max(BATCH_CELLS // max(width, 1), 1000)

    def batches(as_text: bool) -> Iterator[Batch]:
        size = 0
        for start in range(0, height, step):
            frame = table.slice(start, step).collect()
            size += int(frame.estimated_size())
            limits.check_bytes(size)
            yield typed_batch(frame, start + 1)

    return Source(ReadAs(format="parquet"), batches)


def typed_batch(frame: pl.DataFrame, first: int) -> Batch:
    columns = [field for column in frame for field in _fields(column)]
    return Batch(
        [column.name for column in columns],
        [_cells(column.name, column.alias("")) for column in columns],  # Polars takes "^a$" for a pattern.
        range(first, first + frame.height),
        {at for at, column in enumerate(columns) if column.dtype in _STRINGS},
    )


def _fields(column: pl.Series) -> Iterator[pl.Series]:
    """A struct gives a column a field."""
    if column.dtype == pl.Struct:
        for field in column.alias("").struct.unnest():
            yield from _fields(field.alias(f"{column.name}.{field.name}"))
    else:
        yield column


def _cells(name: str, column: pl.Series) -> pl.Series:
    """A column as numbers, as instants, or else as text."""
    dtype = column.dtype
    if dtype.is_float():
        return column.cast(pl.Float64)
    if dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        return column.cast(pl.Int64)
    if dtype in (pl.Date, pl.Datetime):
        return in_utc(column)
    if dtype == pl.Duration:
        return column.dt.total_seconds(fractional=True)
    if dtype.is_nested():
        return pl.Series([None if cell is None else str(cell) for cell in column.to_list()], dtype=pl.String)
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        message = f"Column {quoted(name)} holds {dtype} data that is not text. Leave it out of the file."
        raise Refusal("unreadable_file", message) from None
