"""Stored tables, read back as NumPy columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from models.features.columns import Coded, Column


def read(path: Path, names: Sequence[str], start: int = 0, stop: int | None = None) -> dict[str, Column]:
    """Rows `start` to `stop` of the named columns. The arrays may be read-only.

    Numbers are float64, and dates are datetime64. Booleans, categories and text are coded, with values that
    are bool, str or None, in no fixed order.
    """
    rows = pl.scan_parquet(path, glob=False).slice(start, None if stop is None else stop - start)
    schema = rows.collect_schema()
    positions = {name: position for position, name in enumerate(schema)}
    levels = {name: pl.Categories.random() for name in names if schema[name] == pl.String}
    # By position, because Polars takes a name like "*" or "^a$" for a pattern.
    wanted = [_as_numbers(pl.nth(positions[name]), levels.get(name)) for name in dict.fromkeys(names)]
    frame = rows.select(wanted).collect(engine="streaming")  # So the strings are never held all at once.
    gapped = [at for at, series in enumerate(frame) if series.has_nulls() and series.dtype == pl.Float64]
    frame = frame.with_columns(pl.nth(gapped).fill_null(np.nan))
    return {series.name: _column(series.alias(""), levels.get(series.name)) for series in frame}


def blocks(path: Path, names: Sequence[str], rows: int) -> Iterator[dict[str, Column]]:
    """The whole table in order, `rows` rows at a time."""
    total = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
    for start in range(0, total, rows):
        yield read(path, names, start, start + rows)


def _as_numbers(column: pl.Expr, levels: pl.Categories | None) -> pl.Expr:
    return column if levels is None else column.cast(pl.Categorical(levels))


def _column(series: pl.Series, levels: pl.Categories | None) -> Column:
    if series.dtype in (pl.Float64, pl.Datetime):
        return series.to_numpy()
    values: list[object] = [False, True] if levels is None else levels.to_series().to_list()
    codes = series.to_physical().cast(pl.Int32)
    if series.has_nulls():
        return Coded(codes.fill_null(len(values)).to_numpy(), [*values, None])
    return Coded(codes.to_numpy(), values)
