"""A batch's result files. Serving workers cannot convert one format to the other, so both are written."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from app.batches.routes import result_name
from app.datasets.schemas import Dataset
from app.training.planning.columns import magnitude

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"


class AnsweredBlock(NamedTuple):
    answers: pl.DataFrame
    as_written: dict[str, pl.Series]
    """The file's own text of the inputs whose stored values are not what the model read."""


def write_results(folder: Path, table: Path, dataset: Dataset, answers: Iterable[AnsweredBlock]) -> None:
    """Each block of answers goes beside the next rows of the table. Only a few blocks are held at a time."""
    blocks = _beside_rows(table, dataset, answers)
    first = next(blocks)
    with (folder / result_name("csv")).open("wb") as csv:

        def written(*_: object) -> Iterator[pl.DataFrame]:
            for block in chain([first], blocks):
                _for_spreadsheets(block.clone()).write_csv(csv, include_header=block is first)
                yield block

        source = register_io_source(written, schema=first.schema)
        source.sink_parquet(
            folder / result_name("parquet"), compression="lz4", statistics=False, row_group_size=len(first)
        )


def _beside_rows(table: Path, dataset: Dataset, blocks: Iterable[AnsweredBlock]) -> Iterator[pl.DataFrame]:
    rows = _rows(table, dataset)
    start = 0
    for answers, as_written in blocks:
        given = rows.slice(start, len(answers)).collect()
        for name, text in as_written.items():
            given.replace_column(given.get_column_index(name), text.alias(name))
        given.columns = _apart(given.columns, answers.columns, "input_")
        yield given.hstack(answers)
        start += len(answers)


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
    for at, dtype in enumerate(frame.dtypes):
        if dtype == pl.List:
            frame.replace_column(at, _as_json(frame.to_series(at)))
        elif dtype in (pl.String, pl.Categorical, pl.Enum):
            frame.replace_column(at, _inert(frame.to_series(at)))
    frame.columns = _apart(_inert(pl.Series(frame.columns)), (), "'")
    return frame


def _inert(cells: pl.Series) -> pl.Series:
    text = pl.first().cast(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
    return _evaluated(pl.when(runs).then("'" + text).otherwise(text), cells)


def _as_json(lists: pl.Series) -> pl.Series:
    """Polars writes JSON only for a struct, so `{"l":` and `}` are cut off."""
    return _evaluated(pl.struct(l=pl.first()).struct.json_encode().str.slice(5).str.head(-1), lists)


def _evaluated(expression: pl.Expr, on: pl.Series) -> pl.Series:
    return on.to_frame("cells").select(expression).to_series().alias(on.name)


def _apart(names: Iterable[str], taken: Iterable[str], prefix: str) -> list[str]:
    """The names, each with as many prefixes as make it differ from the others and from those taken."""
    used, unique = set(taken), []
    for name in names:
        while name in used:
            name = prefix + name
        used.add(name)
        unique.append(name)
    return unique
