"""A model reads each cell of a dataset as `predict` would get it, whatever rows stand beside it.

The stored table will not do for that. It was typed on its own, so there 2.500 may be two and a half, while a
model that was trained on 1.200,00 must read 2500. The cells come from the dataset's original file instead.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from app.datasets import parquet, store
from app.datasets.cells import Cells, concatenate, map_distinct, spelt
from app.datasets.columns.conversion import Conversion
from app.datasets.formats.opening import open_table
from app.datasets.schemas import Dataset
from app.datasets.survey import ReadRecipe
from models.errors import Notice, Refusal
from models.features import AnyFeature
from models.features.columns import Coded, Column
from models.features.values import tidy
from models.wording import listing


class InputBlock(NamedTuple):
    values: dict[str, Column]
    """The values to score are keyed by the name of their input."""
    cells: dict[str, Cells]
    """The values came from these cells, keyed by column name. Without the original file there are none."""


class ScoredDataset:
    def __init__(self, dataset: Dataset, data_dir: Path, inputs: Sequence[AnyFeature]) -> None:
        self._dataset = dataset
        self._table = store.table_path(data_dir, dataset.id)
        recipe = self._table.with_name(store.RECIPE)
        self._recipe = ReadRecipe.model_validate_json(recipe.read_bytes()) if recipe.exists() else None
        self._profiles = {column.name: column for column in dataset.columns}
        self.inputs = [self._with_options(input) for input in inputs]
        """This dataset's values are to be read by these features."""

    def blocks(self, rows: int) -> Iterator[InputBlock]:
        """Every row is yielded in order, in blocks of `rows`."""
        names = [tidy(input.name) for input in self.inputs]
        if self._recipe is None:
            for stored in parquet.blocks(self._table, names, rows):
                yield InputBlock({input.name: stored[tidy(input.name)] for input in self.inputs}, {})
            return
        seen = 0
        for columns in _original_blocks(self._table.with_name(store.ORIGINAL), self._recipe, names, rows):
            seen += len(columns[0])
            if seen > self._dataset.rows:
                break
            values = {
                input.name: _values(cells, input) for input, cells in zip(self.inputs, columns, strict=True)
            }
            yield InputBlock(values, dict(zip(names, columns, strict=True)))
        if seen != self._dataset.rows:
            message = f"This release finds other rows in the file of {self._dataset.id}. Upload it again."
            raise Refusal("upload_again", message)

    def read_differently(self) -> list[str]:
        """The stored values of these columns may not be what the model makes of the file's cells."""
        return [tidy(input.name) for input in self.inputs if self._is_read_differently(input)]

    def notices(self) -> list[Notice]:
        if self._recipe is None:
            names = self.read_differently()
            message = (
                f"The dataset {self._dataset.id} was stored by release 0.1.0 without its text, and "
                f"{listing(names)} may have been read otherwise than the model reads. Upload the file again."
            )
            return [Notice("upload_again", message, tuple(names))] if names else []
        names = [
            input.name
            for input in self.inputs
            if input.takes_numbers and input.spelling.decimal == "."
            if self._profiles[tidy(input.name)].spelling.decimal == ","
        ]
        message = (
            f"The file seems to have decimal commas, and the model reads {listing(names)} with a point. "
            "If it has them, upload it again with `decimal=,`."
        )
        return [Notice("decimal_differs", message, tuple(names))] if names else []

    def _with_options(self, input: AnyFeature) -> AnyFeature:
        """The file's own `decimal=` replaces the model's mark, and its `na=` adds to the model's markers.

        An order of day and month that the file shows or states replaces the model's.
        """
        if self._recipe is None:
            return input
        options = self._recipe.options
        decimal = options.decimal or input.spelling.decimal
        na = (*input.spelling.na, *options.na)
        dates = self._profiles[tidy(input.name)].spelling.dates or options.dates or input.spelling.dates
        return replace(input, spelling=replace(input.spelling, decimal=decimal, na=na, dates=dates))

    def _is_read_differently(self, input: AnyFeature) -> bool:
        column = self._profiles[tidy(input.name)]
        if column.type in ("category", "text"):
            lost_markers = bool(column.missing and set(column.spelling.na) - set(input.spelling.na))
            codes = [notice.code for notice in self._dataset.warnings if column.name in notice.columns]
            merged = "levels_merged" in codes
            return input.has_levels and (lost_markers or (merged and input.is_case_sensitive))
        if not column.distinct or (column.type == "datetime" and input.takes_dates):
            return False
        if not input.takes_numbers:
            return input.has_levels
        read_as = self._dataset.read_as
        may_be_text = read_as.format != "parquet" or bool(column.strings)
        may_be_fractions = column.percentages or (self._recipe is None and read_as.format == "xlsx")
        return (
            column.type != "number"
            or (may_be_text and column.spelling.decimal != input.spelling.decimal)
            or column.spelling.unit not in ("", input.spelling.unit)
            or (may_be_fractions and input.spelling.unit == "%" != column.spelling.unit)
        )


def _original_blocks(
    path: Path, recipe: ReadRecipe, names: Sequence[str], rows: int
) -> Iterator[list[Cells]]:
    """The named columns are yielded in blocks of `rows`, of which only the last may be shorter."""
    pending: list[Cells] = []
    for batch in open_table(path, recipe.options, recipe.limits).batches():
        columns = [batch.column(recipe.positions[name]) for name in names]
        pending = list(map(concatenate, zip(pending, columns, strict=True))) if pending else columns
        while len(pending[0]) >= rows:
            yield [cells[:rows] for cells in pending]
            pending = [cells[rows:] for cells in pending]
    if pending and len(pending[0]):
        yield pending


def _values(cells: Cells, input: AnyFeature) -> Column:
    """The cells become the values that a caller would send. Numbers that are all valid are read in bulk."""
    if input.spelling.unit == "%" and "percentage" in cells.typed:
        # The model knows 12% as 12. Rounding to a workbook's 15 digits undoes the error of multiplying.
        shown = map_distinct(
            cells.typed["percentage"], lambda share: float(f"{100 * share:.15g}"), pl.Float64
        )
        cells = Cells(cells.text, {**cells.typed, "percentage": shown})
    if input.is_continuous:
        numbers = Conversion("number", input.spelling).apply(cells)
        unread = _coded(cells[numbers.is_null().arg_true()]).values if numbers.has_nulls() else []
        if all(map(math.isnan, map(input.cell_reader(), unread))):
            return numbers.to_numpy()
    return _coded(cells)


def _coded(cells: Cells) -> Coded:
    values: list[object] = []
    codes = pl.Series(dtype=pl.Int32).clear(len(cells))
    for part in (cells.text, *cells.typed.values()):
        if part.count():
            distinct = part.drop_nulls().unique()
            new_codes = np.arange(len(values), len(values) + distinct.len(), dtype=np.int32)
            codes = codes.fill_null(
                part.replace_strict(distinct, new_codes, default=None, return_dtype=pl.Int32)
            )
            values += [spelt(value) if isinstance(value, datetime) else value for value in distinct.to_list()]
    if not codes.has_nulls():
        return Coded(codes.to_numpy(), values)
    return Coded(codes.fill_null(len(values)).to_numpy(), [*values, None])
