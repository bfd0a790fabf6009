"""Stored tables, read back as NumPy columns."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from models.columns import Coded, Column


def read(path: Path, names: Sequence[str], start: int = 0, stop: int | None = None) -> dict[str, Column]:
    """Rows `start` to `stop` of the named columns. The arrays may be read-only.

    Numbers are float64, and so are datetimes, as seconds since 1970. Booleans, categories and text are
    coded, with values that are bool, str or None, in no fixed order.
    """
    rows = pl.scan_parquet(path, glob=False).slice(start, None if stop is None else stop - start)
    positions = {name: position for position, name in enumerate(rows.collect_schema())}
    # By position, because Polars takes a name like "*" or "^a$" for a pattern.
    frame = rows.select(pl.nth([positions[name] for name in dict.fromkeys(names)])).collect()
    return {series.name: _column(series.alias("")) for series in frame}


def blocks(path: Path, names: Sequence[str], rows: int) -> Iterator[dict[str, Column]]:
    """The whole table in order, `rows` rows at a time."""
    total = pl.scan_parquet(path, glob=False).select(pl.len()).collect().item()
    for start in range(0, total, rows):
        yield read(path, names, start, start + rows)


def _column(series: pl.Series) -> Column:
    if series.dtype == pl.Datetime:
        return (series.dt.epoch("us") / 1e6).to_numpy()
    if series.dtype == pl.Float64:
        return series.to_numpy()
    if series.dtype == pl.Boolean:
        values: list[object] = [False, True]
        codes = series
    else:
        levels = series.drop_nulls().unique()
        values = levels.to_list()
        codes = series.cast(pl.Enum(levels)).to_physical()
    if series.has_nulls():
        return Coded(codes.cast(pl.Int32).fill_null(len(values)).to_numpy(), [*values, None])
    return Coded(np.asarray(codes.cast(pl.Int32).to_numpy()), values)
