"""A batch's result files. Serving workers cannot convert one format to the other, so both are written."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from app.datasets.schemas import Dataset
from app.deployments.batches.routes import result_name
from app.training.planning.columns import magnitude

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


def write_results(folder: Path, table: Path, dataset: Dataset, answers: Iterable[pl.DataFrame]) -> None:
    """Each block of answers goes beside the next rows of the table. Only one block is held at a time."""
    rows, start = _rows(table, dataset), 0
    parts: list[Path] = []
    with (folder / result_name("csv")).open("wb") as csv:
        for block in answers:
            if not parts:
                rows = _renamed(rows, _apart(rows.collect_schema(), block.columns, "input_"))
            whole = rows.slice(start, len(block)).collect().hstack(block)
            _for_spreadsheets(whole).write_csv(csv, include_header=not parts)
            parts.append(folder / f"part-{len(parts)}.parquet")
            block.write_parquet(parts[-1], compression="lz4", statistics=False)
            start += len(block)
    both = pl.concat([rows, pl.scan_parquet(list(parts), glob=False)], how="horizontal")
    both.sink_parquet(folder / result_name("parquet"), compression="lz4")
    for part in parts:
        part.unlink()


def _rows(table: Path, dataset: Dataset) -> pl.LazyFrame:
    """Numbers are stored as floats, but whoever joins on an id wants 1001 back, not 1001.0."""
    whole = [
        column.whole and column.type == "number" and magnitude(column) < 2**53 for column in dataset.columns
    ]
    return pl.scan_parquet(table, glob=False).with_columns(
        pl.nth(at).cast(pl.Int64) for at in np.flatnonzero(whole).tolist()
    )


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, in the header too."""
    cells = [_inert(pl.nth(at), dtype) for at, dtype in enumerate(frame.dtypes)]
    header = pl.DataFrame([frame.columns]).select(_inert(pl.nth(0), pl.String())).to_series()
    return frame.select(cell.alias(name) for cell, name in zip(cells, _apart(header, (), "'"), strict=True))


def _inert(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.List:
        return pl.struct(column.alias("l")).struct.json_encode().str.slice(5).str.head(-1)
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    return (
        pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER))
        .then("'" + text)
        .otherwise(text)
    )


def _renamed(frame: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """By position, because Polars takes a name like "*" or "^a$" for a pattern."""
    return frame.select(pl.nth(at).alias(name) for at, name in enumerate(names))


def _apart(names: Iterable[str], taken: Iterable[str], prefix: str) -> list[str]:
    """The names, each with as many prefixes as make it differ from the others and from those taken."""
    used, unique = set(taken), []
    for name in names:
        while name in used:
            name = prefix + name
        used.add(name)
        unique.append(name)
    return unique
