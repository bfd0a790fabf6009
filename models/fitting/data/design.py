"""The design matrix is Z = [1, (dense - centre) / spread, one-hot levels]. It is seldom written out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array, vstack

from models.arrays import Floats, Integers

_SPARSE_BELOW = 1 / 12  # Under this share of ones, a sparse product is quicker than a dense one.


@dataclass(frozen=True)
class Design:
    dense: Floats
    one_hot: csr_array | None
    centre: Floats
    spread: Floats

    @classmethod
    def of(cls, dense: Floats, codes: Integers | None = None, levels: tuple[int, ...] = ()) -> "Design":
        """The design starts in the user's units, from [rows, terms] values and [rows, categories] codes."""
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
        return replace(parts[0], dense=np.vstack([part.dense for part in parts]), one_hot=one_hot)

    @property
    def first_level(self) -> int:
        return 1 + len(self.centre)

    @property
    def width(self) -> int:
        return self.first_level + (0 if self.one_hot is None else int(self.one_hot.shape[1]))

    def centred(self) -> "Design":
        """The result is the same matrix with its centre subtracted, so that no product has to cancel it."""
        if not self.centre.any():
            return self
        return Design(self.dense - self.centre, self.one_hot, np.zeros_like(self.centre), self.spread)

    def take(self, rows: Integers) -> "Design":
        # Reading in the order of memory is several times quicker.
        dense = self.dense.take(rows, axis=0) if self.dense.flags.c_contiguous else self.dense.T[:, rows].T
        return Design(dense, None if self.one_hot is None else self.one_hot[rows], self.centre, self.spread)

    def select(self, columns: Integers) -> "Design":
        """The `columns` must rise, and start with the intercept's."""
        if len(columns) == self.width:
            return self
        terms = columns[columns < self.first_level][1:] - 1
        levels = columns[columns >= self.first_level] - self.first_level
        dense = self.dense if len(terms) == len(self.centre) else self.dense[:, terms]
        one_hot = self.one_hot[:, levels] if self.one_hot is not None and len(levels) else None
        return Design(dense, one_hot, self.centre[terms], self.spread[terms])

    def scores(self, theta: Floats) -> Floats:
        """The product θZᵀ takes [k, width] to [k, rows]."""
        slopes = theta[:, 1 : self.first_level] / self.spread
        scores = self.dense @ slopes.T  # BLAS is quicker with the long side first, here and in `sums`.
        if self.one_hot is not None:
            scores += self.one_hot @ theta[:, self.first_level :].T
        return np.add(scores.T, (theta[:, 0] - slopes @ self.centre)[:, None], order="C")

    def sums(self, weights: Floats) -> Floats:
        """The product wZ takes [k, rows] to [k, width]."""
        totals = weights.sum(axis=1, keepdims=True)
        terms = ((self.dense.T @ weights.T).T - totals * self.centre) / self.spread
        return np.concatenate((totals, terms, self.level_sums(weights)), axis=1)

    def level_sums(self, weights: Floats) -> Floats:
        """These are the last [k, levels] of `sums`."""
        return weights[:, :0] if self.one_hot is None else np.asarray(self.one_hot.T @ weights.T).T

    def squares(self, weights: Floats) -> Floats:
        """The result is the [width] diagonal of `gram`."""
        rooted = _scale_rows(self.centred().dense, np.sqrt(weights))
        terms = np.einsum("ij,ij->j", rooted, rooted) / self.spread**2
        return np.concatenate(([weights.sum()], terms, self.level_sums(weights[None])[0]))

    def gram(self, weights: Floats) -> Floats:
        """The Gram matrix Zᵀ diag(w) Z is [width, width]."""
        first = self.first_level
        roots = np.sqrt(weights)
        centred = self.centred().dense
        rooted = _scale_rows(centred, roots)
        gram = np.empty((self.width, self.width))
        np.matmul(rooted.T, rooted, out=gram[1:first, 1:first])
        gram[0, 0] = weights.sum()
        gram[0, 1:first] = gram[1:first, 0] = weights @ centred
        if self.one_hot is not None:
            levels = self.one_hot.copy()
            levels.data = np.repeat(roots, np.diff(levels.indptr))
            if levels.nnz > _SPARSE_BELOW * len(roots) * levels.shape[1]:
                levels = levels.toarray()
            pairs = levels.T @ levels
            gram[first:, first:] = pairs if isinstance(pairs, np.ndarray) else pairs.toarray()
            gram[first:, 0] = gram.diagonal()[first:]
            gram[first:, 1:first] = levels.T @ rooted
            gram[:first, first:] = gram[first:, :first].T
        if (self.spread != 1).any():
            gram[1:first] /= self.spread[:, None]
            gram[:, 1:first] /= self.spread
        return gram

    def matrix(self, precision: DTypeLike = np.float64) -> Floats:
        """The result is Z itself, [rows, width]."""
        matrix = np.empty((len(self.dense), self.width), precision)
        matrix[:, 0] = 1.0
        np.divide(self.centred().dense, self.spread, out=matrix[:, 1 : self.first_level])
        if self.one_hot is not None:
            matrix[:, self.first_level :] = self.one_hot.toarray()
        return matrix


def _scale_rows(matrix: Floats, factors: Floats) -> Floats:
    return matrix if (factors == 1).all() else matrix * factors[:, None]
