"""A batch's result is written as both CSV and Parquet, since a serving worker cannot convert between them."""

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
_MAX_EXACT_INTEGER = 2**53
"""A float holds every whole number below this exactly."""


class AnsweredBlock(NamedTuple):
    answers: pl.DataFrame
    as_written: dict[str, pl.Series]
    """This holds the uploaded text of each input that the model read differently from the stored dataset."""


def write_results(folder: Path, table: Path, dataset: Dataset, answers: Iterable[AnsweredBlock]) -> None:
    """Writes the table's rows with their answers beside them, holding only a few blocks at a time."""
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
        given.columns = _unique_names(given.columns, answers.columns, "input_")
        yield given.hstack(answers)
        start += len(answers)


def _rows(table: Path, dataset: Dataset) -> pl.LazyFrame:
    """Numbers are stored as floats, but whoever joins on an id wants 1001 back, not 1001.0."""
    whole = [
        column.whole and column.type == "number" and magnitude(column) < _MAX_EXACT_INTEGER
        for column in dataset.columns
    ]
    return pl.scan_parquet(table, glob=False).with_columns(
        pl.nth(at).cast(pl.Int64) for at in np.flatnonzero(whole).tolist()
    )


def _for_spreadsheets(frame: pl.DataFrame) -> pl.DataFrame:
    """Puts an apostrophe before any cell or heading that a spreadsheet would run as a formula."""
    for at, dtype in enumerate(frame.dtypes):
        if dtype == pl.List:
            frame.replace_column(at, _as_json(frame.to_series(at)))
        elif dtype in (pl.String, pl.Categorical, pl.Enum):
            frame.replace_column(at, _escape_formulas(frame.to_series(at)))
    frame.columns = _unique_names(_escape_formulas(pl.Series(frame.columns)), (), "'")
    return frame


def _escape_formulas(cells: pl.Series) -> pl.Series:
    text = pl.first().cast(pl.String)
    is_formula = text.str.contains(_FORMULA) & ~text.str.contains(_PLAIN_NUMBER)
    return _evaluated(pl.when(is_formula).then("'" + text).otherwise(text), cells)


def _as_json(lists: pl.Series) -> pl.Series:
    """Polars writes JSON only for a struct, so each list is wrapped in one, which is then cut off."""
    wrapped = pl.struct(l=pl.first()).struct.json_encode()
    return _evaluated(wrapped.str.slice(len('{"l":')).str.head(-len("}")), lists)


def _evaluated(expression: pl.Expr, on: pl.Series) -> pl.Series:
    return on.to_frame("cells").select(expression).to_series().alias(on.name)


def _unique_names(names: Iterable[str], taken: Iterable[str], prefix: str) -> list[str]:
    """Returns the names, each prefixed until it differs from those before it and from those taken."""
    used = set(taken)
    unique = []
    for name in names:
        while name in used:
            name = prefix + name
        used.add(name)
        unique.append(name)
    return unique
