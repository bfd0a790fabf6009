"""The matrix Z = [1, (dense - centre) / spread, one-hot levels], which is seldom built."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, vstack

from models.arrays import Floats, Integers

Cells = TypeVar("Cells", Floats, Integers)

_SPARSE_BELOW = 1 / 12  # The share of ones under which a sparse product beats a dense one.


@dataclass(frozen=True)
class Design:
    dense: Floats
    one_hot: csr_array | None
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, dense: Floats, codes: Integers | None = None, levels: tuple[int, ...] = ()) -> "Design":
        """The rows in the user's units."""
        rows, terms = dense.shape
        one_hot = None
        if levels and codes is not None:
            offsets = np.cumsum((0, *levels[:-1]), dtype=np.int32)
            columns = np.add(codes, offsets, dtype=np.int32, order="C", casting="unsafe").ravel()
            starts = np.arange(rows + 1, dtype=np.int32) * len(levels)
            one_hot = csr_array((np.ones(columns.size), columns, starts), shape=(rows, sum(levels)))
        return cls(dense, one_hot, np.zeros(terms), np.ones(terms))

    @classmethod
    def joined(cls, parts: Sequence["Design"]) -> "Design":
        one_hot = None if parts[0].one_hot is None else vstack([part.one_hot for part in parts], format="csr")
        return cls(np.vstack([part.dense for part in parts]), one_hot, parts[0].centre, parts[0].spread)

    @property
    def head(self) -> int:
        """How many columns come before the levels."""
        return 1 + len(self.centre)

    @property
    def width(self) -> int:
        return self.head + (0 if self.one_hot is None else int(self.one_hot.shape[1]))

    def centred(self) -> "Design":
        """The same matrix with its centre already subtracted, so that no product has to cancel it."""
        if not self.centre.any():
            return self
        return Design(self.dense - self.centre, self.one_hot, np.zeros_like(self.centre), self.spread)

    def single(self) -> "Design":
        """The same matrix in single precision, whose `gram` and `matrix` take half the time."""
        cells = np.multiply(self.dense, 1 / self.spread, out=np.empty_like(self.dense, dtype=np.float32))
        cells -= (self.centre / self.spread).astype(np.float32)
        return Design(cells, self.one_hot, np.zeros_like(self.centre), np.ones_like(self.spread))

    def take(self, rows: Integers) -> "Design":
        one_hot = None if self.one_hot is None else self.one_hot[rows]
        return Design(taken(self.dense, rows), one_hot, self.centre, self.spread)

    def select(self, columns: Integers) -> "Design":
        """Some columns, in order and starting with the intercept's."""
        if len(columns) == self.width:
            return self
        terms, levels = columns[columns < self.head][1:] - 1, columns[columns >= self.head] - self.head
        dense = self.dense if len(terms) == len(self.centre) else self.dense[:, terms]
        one_hot = self.one_hot[:, levels] if self.one_hot is not None and len(levels) else None
        return Design(dense, one_hot, self.centre[terms], self.spread[terms])

    def scores(self, theta: Floats) -> Floats:
        """θZᵀ: [k, width] to [k, rows]."""
        slopes = theta[:, 1 : self.head] / self.spread
        scores = self.dense @ slopes.T  # BLAS is quicker with the long side first, here and in `sums`.
        if self.one_hot is not None:
            scores += self.one_hot @ theta[:, self.head :].T
        return np.add(scores.T, (theta[:, 0] - slopes @ self.centre)[:, None], order="C")

    def sums(self, weights: Floats) -> Floats:
        """wZ: [k, rows] to [k, width]."""
        totals = weights.sum(axis=1, keepdims=True)
        terms = ((self.dense.T @ weights.T).T - totals * self.centre) / self.spread
        return np.concatenate((totals, terms, self._level_sums(weights)), axis=1)

    def squares(self, weights: Floats) -> Floats:
        """The diagonal of `gram`."""
        cells = _rows_times(self.centred().dense, np.sqrt(weights))
        terms = np.einsum("ij,ij->j", cells, cells) / self.spread**2
        return np.concatenate(([weights.sum()], terms, self._level_sums(weights[None])[0]))

    def gram(self, weights: Floats) -> Floats:
        """Zᵀ diag(w) Z."""
        head, cells, gram = (
            self.head,
            self.centred().dense,
            np.empty((self.width, self.width), self.dense.dtype),
        )
        weights = weights.astype(cells.dtype, copy=False)
        rooted = _rows_times(cells, roots := np.sqrt(weights))
        np.matmul(rooted.T, rooted, out=gram[1:head, 1:head])
        gram[0, 0], gram[0, 1:head] = weights.sum(), weights @ cells
        gram[1:head, 0] = gram[0, 1:head]
        if self.one_hot is not None:
            levels = self.one_hot.copy()
            levels.data = np.repeat(roots, np.diff(levels.indptr))
            if levels.nnz > _SPARSE_BELOW * len(roots) * levels.shape[1]:
                levels = levels.toarray()
            pairs = levels.T @ levels
            gram[head:, head:] = pairs if isinstance(pairs, np.ndarray) else pairs.toarray()
            gram[head:, 0], gram[head:, 1:head] = gram.diagonal()[head:], levels.T @ rooted
            gram[:head, head:] = gram[head:, :head].T
        if (self.spread != 1).any():
            gram[1:head] /= self.spread[:, None]
            gram[:, 1:head] /= self.spread
        return gram

    def matrix(self) -> Floats:
        """Z itself."""
        cells = np.empty((len(self.dense), self.width), self.dense.dtype)
        cells[:, 0], cells[:, 1 : self.head] = 1.0, self.centred().dense
        if (self.spread != 1).any():
            cells[:, 1 : self.head] /= self.spread
        if self.one_hot is not None:
            cells[:, self.head :] = self.one_hot.toarray()
        return cells

    def _level_sums(self, weights: Floats) -> Floats:
        return weights[:, :0] if self.one_hot is None else np.asarray(self.one_hot.T @ weights.T).T


def _rows_times(cells: Floats, factors: Floats) -> Floats:
    return cells if (factors == 1).all() else cells * factors[:, None]


def taken(cells: Cells, rows: Integers) -> Cells:
    """Some rows of a matrix, read in the order that it lies in memory."""
    return cells.take(rows, axis=0) if cells.flags.c_contiguous else cells.T[:, rows].T
