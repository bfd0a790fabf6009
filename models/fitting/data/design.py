"""The design matrix is Z = [1, (dense - centre) / spread, basis terms, levels]. It is seldom written out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array, hstack, vstack

from models.arrays import Floats, Integers

_SPARSE_BELOW = 1 / 12  # Under this share of entries, a sparse product is quicker than a dense one.


@dataclass(frozen=True)
class Design:
    dense: Floats
    sparse: csr_array | None
    centre: Floats
    spread: Floats
    is_one_hot: bool = True
    """Every sparse entry is 1, as there are no basis terms."""

    @classmethod
    def of(
        cls,
        dense: Floats,
        codes: Integers | None = None,
        levels: tuple[int, ...] = (),
        basis: csr_array | None = None,
    ) -> "Design":
        """The design starts in the user's units, from [rows, terms] values and [rows, categories] codes."""
        rows, terms = dense.shape
        sparse = None
        if levels and codes is not None:
            offsets = np.cumsum((0, *levels[:-1]), dtype=np.int32)
            columns = np.add(codes, offsets, dtype=np.int32, order="C", casting="unsafe").ravel()
            starts = np.arange(rows + 1, dtype=np.int32) * len(levels)
            sparse = csr_array((np.ones(columns.size), columns, starts), shape=(rows, sum(levels)))
        if basis is not None:
            sparse = basis.copy() if sparse is None else hstack([basis, sparse], format="csr")
            sparse.eliminate_zeros()
        return cls(dense, sparse, np.zeros(terms), np.ones(terms), basis is None)

    @classmethod
    def joined(cls, parts: Sequence["Design"]) -> "Design":
        sparse = None if parts[0].sparse is None else vstack([part.sparse for part in parts], format="csr")
        return replace(parts[0], dense=np.vstack([part.dense for part in parts]), sparse=sparse)

    @property
    def first_sparse(self) -> int:
        return 1 + len(self.centre)

    @property
    def width(self) -> int:
        return self.first_sparse + (0 if self.sparse is None else int(self.sparse.shape[1]))

    def centred(self) -> "Design":
        """The result is the same matrix with its centre subtracted, so that no product has to cancel it."""
        if not self.centre.any():
            return self
        return replace(self, dense=self.dense - self.centre, centre=np.zeros_like(self.centre))

    def take(self, rows: Integers) -> "Design":
        # Reading in the order of memory is several times quicker.
        dense = self.dense.take(rows, axis=0) if self.dense.flags.c_contiguous else self.dense.T[:, rows].T
        return replace(self, dense=dense, sparse=None if self.sparse is None else self.sparse[rows])

    def select(self, columns: Integers) -> "Design":
        """The `columns` must rise, and start with the intercept's."""
        if len(columns) == self.width:
            return self
        terms = columns[columns < self.first_sparse][1:] - 1
        kept = columns[columns >= self.first_sparse] - self.first_sparse
        dense = self.dense if len(terms) == len(self.centre) else self.dense[:, terms]
        sparse = self.sparse[:, kept] if self.sparse is not None and len(kept) else None
        return Design(dense, sparse, self.centre[terms], self.spread[terms], self.is_one_hot)

    def scores(self, theta: Floats) -> Floats:
        """The product θZᵀ takes [k, width] to [k, rows]."""
        slopes = theta[:, 1 : self.first_sparse] / self.spread
        scores = self.dense @ slopes.T  # BLAS is quicker with the long side first, here and in `sums`.
        if self.sparse is not None:
            scores += self.sparse @ theta[:, self.first_sparse :].T
        return np.add(scores.T, (theta[:, 0] - slopes @ self.centre)[:, None], order="C")

    def sums(self, weights: Floats) -> Floats:
        """The product wZ takes [k, rows] to [k, width]."""
        totals = weights.sum(axis=1, keepdims=True)
        terms = ((self.dense.T @ weights.T).T - totals * self.centre) / self.spread
        return np.concatenate((totals, terms, self.sparse_sums(weights)), axis=1)

    def sparse_sums(self, weights: Floats) -> Floats:
        """These are the last [k, sparse columns] of `sums`."""
        return weights[:, :0] if self.sparse is None else np.asarray(self.sparse.T @ weights.T).T

    def sparse_squares(self, weights: Floats) -> Floats:
        """These are `sparse_sums` of the squared entries."""
        if self.sparse is None or self.is_one_hot:
            return self.sparse_sums(weights)
        return replace(self, sparse=self.sparse.power(2)).sparse_sums(weights)

    def squares(self, weights: Floats) -> Floats:
        """The result is the [width] diagonal of `gram`."""
        rooted = _scale_rows(self.centred().dense, np.sqrt(weights))
        terms = np.einsum("ij,ij->j", rooted, rooted) / self.spread**2
        return np.concatenate(([weights.sum()], terms, self.sparse_squares(weights[None])[0]))

    def gram(self, weights: Floats) -> Floats:
        """The Gram matrix Zᵀ diag(w) Z is [width, width]."""
        first = self.first_sparse
        roots = np.sqrt(weights)
        centred = self.centred().dense
        rooted = _scale_rows(centred, roots)
        gram = np.empty((self.width, self.width))
        np.matmul(rooted.T, rooted, out=gram[1:first, 1:first])
        gram[0, 0] = weights.sum()
        gram[0, 1:first] = gram[1:first, 0] = weights @ centred
        if self.sparse is not None:
            sparse = self.sparse.copy()
            sparse.data *= np.repeat(roots, np.diff(sparse.indptr))
            if sparse.nnz > _SPARSE_BELOW * len(roots) * sparse.shape[1]:
                sparse = sparse.toarray()
            pairs = sparse.T @ sparse
            gram[first:, first:] = pairs if isinstance(pairs, np.ndarray) else pairs.toarray()
            gram[first:, 0] = gram.diagonal()[first:] if self.is_one_hot else roots @ sparse
            gram[first:, 1:first] = sparse.T @ rooted
            gram[:first, first:] = gram[first:, :first].T
        if (self.spread != 1).any():
            gram[1:first] /= self.spread[:, None]
            gram[:, 1:first] /= self.spread
        return gram

    def matrix(self, precision: DTypeLike = np.float64) -> Floats:
        """The result is Z itself, [rows, width]."""
        matrix = np.empty((len(self.dense), self.width), precision)
        matrix[:, 0] = 1.0
        np.divide(self.centred().dense, self.spread, out=matrix[:, 1 : self.first_sparse])
        if self.sparse is not None:
            matrix[:, self.first_sparse :] = self.sparse.astype(precision, copy=False).toarray()
        return matrix


def _scale_rows(matrix: Floats, factors: Floats) -> Floats:
    return matrix if (factors == 1).all() else matrix * factors[:, None]
