"""Training reads chosen rows of a dataset's stored table, and carries their outcomes along."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import numpy as np

from app.datasets import parquet
from models.arrays import Flags, Floats, Integers
from models.features.columns import Column, take


@dataclass(frozen=True)
class Rows:
    at: Integers
    """The rows have these positions in the table, in rising order."""
    actual: Floats | Integers
    weights: Floats | None = None
    folds: Integers | None = None

    def __len__(self) -> int:
        return len(self.at)

    @property
    def weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    def __getitem__(self, which: slice | Flags | Integers) -> "Rows":
        if isinstance(which, np.ndarray) and which.dtype == bool:
            which = np.flatnonzero(which)
        weights = None if self.weights is None else self.weights[which]
        folds = None if self.folds is None else self.folds[which]
        return Rows(self.at[which], self.actual[which], weights, folds)

    def in_blocks(self, size: int) -> list["Rows"]:
        """Each block has the rows from one stretch of `size` table rows. Empty blocks are left out."""
        starts = np.arange(0, self.at.max(initial=0) + size + 1, size)
        edges = np.unique(self.at.searchsorted(starts)).tolist()
        return [self[start:stop] for start, stop in pairwise(edges)]


@dataclass(frozen=True)
class StoredTable:
    path: Path
    loaded: Mapping[str, Column] = field(default_factory=dict)
    """These whole columns are in memory, and need not be read again."""

    def read(self, names: Sequence[str], rows: Rows) -> dict[str, Column]:
        columns = {name: take(self.loaded[name], rows.at) for name in names if name in self.loaded}
        if others := [name for name in names if name not in self.loaded]:
            start = int(rows.at[0])
            stop = int(rows.at[-1]) + 1
            columns |= parquet.read(self.path, others, start, stop)
            if len(rows) < stop - start:
                within = rows.at - start
                columns |= {name: take(columns[name], within) for name in others}
        return columns
