"""Parquet, as other programs write it."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from app.datasets.formats.source import Batch, Limits, Source, quoted
from app.datasets.schemas import ReadAs
from models.errors import Refusal

BATCH_CELLS = 4_000_000


def open_parquet(path: Path, limits: Limits) -> Source:
    table = pl.scan_parquet(path, glob=False)
    width = table.collect_schema().len()
    limits.check_columns(width)
    height = table.select(pl.len()).collect().item()
    step = BATCH_CELLS // max(width, 1)

    def batches(as_text: bool) -> Iterator[Batch]:
        size = 0
        for start in range(0, height, step):
            frame = table.slice(start, step).collect()
            size += int(frame.estimated_size())
            limits.check_bytes(size)
            columns = [cells for column in frame for cells in _cells(column)]
            # Nameless, because Polars takes a name like "^a$" for a pattern.
            yield Batch(
                [column.name for column in columns],
                [column.alias("") for column in columns],
                range(start + 1, start + frame.height + 1),
            )

    return Source(ReadAs(format="parquet"), batches)


def _cells(column: pl.Series) -> Iterator[pl.Series]:
    """A column as numbers or else as text. A struct gives a column a field."""
    dtype = column.dtype
    if dtype == pl.Struct:
        for field in column.alias("").struct.unnest():
            yield from _cells(field.alias(f"{column.name}.{field.name}"))
    elif dtype.is_float():
        yield column.cast(pl.Float64)
    elif dtype.is_integer() and dtype not in (pl.UInt64, pl.Int128, pl.UInt128):
        yield column.cast(pl.Int64)
    elif dtype == pl.Duration:
        yield column.alias("").dt.total_seconds(fractional=True).alias(column.name)
    elif dtype.is_nested():
        yield pl.Series(
            column.name, [None if cell is None else str(cell) for cell in column.to_list()], pl.String
        )
    else:
        try:
            yield column.cast(pl.String)
        except pl.exceptions.PolarsError:
            message = (
                f"Column {quoted(column.name)} holds {dtype} data that is not text. Leave it out of the file."
            )
            raise Refusal("unreadable_file", message) from None
