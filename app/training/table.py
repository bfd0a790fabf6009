"""Chosen rows of a stored table, with their outcomes, as pieces to work on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise
from pathlib import Path

import numpy as np

from app.core.settings import Settings
from app.datasets import parquet
from models.arrays import Flags, Floats, Integers
from models.columns import Coded, Column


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
        at, actual, weights, folds = (getattr(self, field.name) for field in fields(self))
        return Rows(at[which], actual[which], *(None if x is None else x[which] for x in (weights, folds)))

    def cut(self, span: int) -> list["Rows"]:
        """Those in each stretch of `span` table rows that has any."""
        edges = np.unique(
            self.at.searchsorted(np.arange(0, self.at.max(initial=0) + span + 1, span))
        ).tolist()
        return [self[start:stop] for start, stop in pairwise(edges)]


@dataclass(frozen=True)
class Table:
    path: Path
    loaded: Mapping[str, Column] | None = None
    """Whole columns, where they fit in memory."""

    def whole(self, names: Sequence[str]) -> Mapping[str, Column]:
        return parquet.read(self.path, names) if self.loaded is None else self.loaded

    def take(self, names: Sequence[str], rows: Rows) -> tuple[Rows, dict[str, Column]]:
        columns, at = self.loaded, rows.at
        if columns is None:
            columns, at = parquet.read(self.path, names, int(at[0]), int(at[-1]) + 1), at - at[0]
        return rows, {name: take(columns[name], at) for name in names}


def take(column: Column, at: Integers) -> Column:
    return Coded(column.codes.take(at), column.values) if isinstance(column, Coded) else column.take(at)


def rows_per_piece(settings: Settings, width: int) -> int:
    """A power of two, as Parquet's row groups are, so that no piece decodes more than it needs."""
    rows = settings.max_in_memory_bytes // 12 // (8 * width)
    return 1 << max(min(rows, 2**18), 16).bit_length() - 1
