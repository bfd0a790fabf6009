"""Chosen rows of a stored table, with their outcomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from app.datasets import parquet
from models.arrays import Flags, Floats, Integers
from models.features.cells import cell_reader
from models.features.columns import Coded, Column
from models.features.encoder import Encoder
from models.features.reading import Reader
from models.labels import coded


@dataclass(frozen=True)
class Rows:
    at: Integers
    """Their places in the table, rising."""
    actual: Floats | Integers
    weights: Floats | None = None
    folds: Integers | None = None

    def __len__(self) -> int:
        return len(self.at)

    def __getitem__(self, which: slice | Flags | Integers) -> "Rows":
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)
        weights = None if self.weights is None else self.weights[which]
        return Rows(
            self.at[which], self.actual[which], weights, None if self.folds is None else self.folds[which]
        )

    def cut(self, span: int) -> list["Rows"]:
        """Those in each stretch of `span` table rows that has any."""
        edges = np.unique(
            self.at.searchsorted(np.arange(0, self.at.max(initial=0) + span + 1, span))
        ).tolist()
        return [self[start:stop] for start, stop in pairwise(edges)]


class RawBlock(NamedTuple):
    """A solver's block before its gaps are filled and its terms are made."""

    rows: Rows
    numbers: Floats
    codes: Integers


@dataclass(frozen=True)
class Table:
    path: Path
    loaded: Mapping[str, Column] = field(default_factory=dict)
    """Whole columns that need not be read again."""

    def take(self, names: Sequence[str], rows: Rows) -> dict[str, Column]:
        columns = {name: take(self.loaded[name], rows.at) for name in names if name in self.loaded}
        if others := [name for name in names if name not in self.loaded]:
            start, stop = int(rows.at[0]), int(rows.at[-1]) + 1
            columns |= parquet.read(self.path, others, start, stop)
            if len(rows) < stop - start:
                within = rows.at - start
                columns |= {name: take(columns[name], within) for name in others}
        return columns

    def read(self, encoder: Encoder, rows: Rows) -> RawBlock:
        """For training rows, all of whose levels the encoder knows."""
        columns = self.take([input.name for input in encoder.inputs], rows)
        numbers = list(encoder.numbers.values())
        cells = Reader(numbers).columns(columns).cells if numbers else np.empty((len(rows), 0))
        codes = np.empty((len(rows), len(encoder.categories)), np.int32, order="F")
        for category, into in zip(encoder.categories.values(), codes.T, strict=True):
            places, values = coded(columns[category.name])
            # A missing value reads as NaN, and is the last level.
            levels = np.fmin(list(map(cell_reader(category), values)), len(category.levels) - 1)
            into[:] = levels.astype(np.int32).take(places)
        return RawBlock(rows, cells, codes)


def take(column: Column, at: Integers) -> Column:
    return Coded(column.codes.take(at), column.values) if isinstance(column, Coded) else column.take(at)
