"""A chunk is a piece of a block that fits a processor's cache, with its rows as a design matrix."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.data.blocks import Block
from models.fitting.data.design import Design
from models.fitting.specification import Specification

CHUNK_CELLS = 1 << 20
"""This many floats stay in the cache between the product that scores them and the one that sums them."""
_MOST_CELLS = 4 * CHUNK_CELLS
_FEWEST_ROWS = 32  # A thinner chunk would cost more in adding up its sums than in making them.
_MOST_ROWS = 1 << 15  # A narrow table is still cut up, so that threads can share it.
_WIDEST_GRAM = 2500  # Of more terms than this, only an L1 fit sums a Gram matrix, for its working set.
_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Chunk:
    """A chunk has at least one row, and no row whose sample weight is zero."""

    design: Design
    target: Floats
    weights: Floats
    """The target and the weights are both [labels, rows]."""
    folds: Integers

    @classmethod
    def joined(cls, parts: Sequence["Chunk"]) -> "Chunk":
        if len(parts) == 1:
            return parts[0]
        return cls(
            Design.joined([part.design for part in parts]),
            np.hstack([part.target for part in parts]),
            np.hstack([part.weights for part in parts]),
            np.hstack([part.folds for part in parts]),
        )

    def take(self, rows: Integers) -> "Chunk":
        return Chunk(self.design.take(rows), self.target[:, rows], self.weights[:, rows], self.folds[rows])

    def sample(self, share: float) -> "Chunk":
        """The sample has about this share of the rows, weighted to stand for them all."""
        if share == 1:
            return self
        count = len(self.folds)
        sample = self.take((stratified_points(math.ceil(share * count)) * count).astype(np.intp))
        return replace(sample, weights=sample.weights * (count / len(sample.folds)))


def stratified_points(count: int) -> Floats:
    """One point lies in each of `count` equal parts of [0, 1). Even spacing would echo periodic data."""
    return (np.arange(count) + np.arange(1, count + 1) * _GOLDEN_RATIO % 1) / count


def chunk_rows(spec: Specification, terms: int) -> int:
    """A chunk has as many rows as fit the cache, or more where it would be smaller than its sums."""
    cells_per_row = terms + spec.sparse_entries + 2 * (spec.folds + 1) * spec.family.outputs
    sums_gram = terms <= _WIDEST_GRAM or spec.has_l1
    for_sums = min(2 * terms * sums_gram + spec.basis_terms, _MOST_CELLS // cells_per_row)
    return min(max(CHUNK_CELLS // cells_per_row, for_sums, _FEWEST_ROWS), _MOST_ROWS)


def cut(spec: Specification, block: Block) -> Iterator[Chunk]:
    count, terms = block.dense.shape
    pieces = math.ceil(count / chunk_rows(spec, terms))
    # An even number of equal chunks keeps two threads equally busy.
    size = math.ceil(count / (pieces + pieces % 2)) if pieces > 1 else count + 1
    folds = block.folds if block.folds is not None and spec.folds else np.zeros(count, dtype=np.int8)
    ones = np.ones(size)
    for start in range(0, count, size):
        rows: slice | Integers = slice(start, start + size)
        weights = ones[: count - start] if block.weights is None else np.asarray(block.weights[rows], float)
        if not weights.all():
            rows = start + np.flatnonzero(weights)
            weights = weights[weights != 0]
        if len(weights):
            basis = None if block.basis is None else block.basis[rows]
            design = Design.of(block.dense[rows], block.codes[rows], spec.levels, basis)
            target = np.ascontiguousarray(np.atleast_2d(block.target[rows].T))
            yield Chunk(design, target, np.broadcast_to(weights, target.shape), folds[rows])
