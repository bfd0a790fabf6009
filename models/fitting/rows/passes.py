"""A pass over the rows: blocks are cut into chunks that fit a cache, and a function's results are added."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import chain
from typing import Any, TypeVar

import numpy as np

from models.arrays import Floats, Integers
from models.errors import Refusal
from models.fitting.blocks import Block, InMemory, Source
from models.fitting.rows.design import Design
from models.fitting.sizing import chunk_rows
from models.fitting.specification import Specification

T = TypeVar("T")

NO_FOLD = -1
"""The fold left out by the fit on all rows."""


@dataclass(frozen=True)
class Chunk:
    """At least one row, and none of zero sample weight."""

    design: Design
    target: Floats
    weights: Floats
    """Both [labels, rows]. Every family but multi-label has one label."""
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

    def drawn(self, share: float) -> "Chunk":
        """About this share of the rows, weighted to stand for them all."""
        if share == 1:
            return self
        count = len(self.folds)
        drawn = self.take((scattered(math.ceil(share * count)) * count).astype(np.intp))
        return replace(drawn, weights=drawn.weights * (count / len(drawn.folds)))


def _unchanged(chunk: Chunk) -> Chunk:
    return chunk


@dataclass(frozen=True)
class Rows:
    source: Source
    spec: Specification
    threads: int
    """For rows in memory. Any other source spreads its own blocks."""
    pulse: Callable[[], None]
    """Called before each pass, and now and then during other long work."""
    kept: Sequence[Chunk] | None = None
    """Rows that are in memory anyway are cut and adjusted only once."""
    adjust: Callable[[Chunk], Chunk] = _unchanged

    @classmethod
    def of(cls, source: Source, spec: Specification, threads: int, pulse: Callable[[], None]) -> "Rows":
        held = isinstance(source, InMemory)
        kept = list(chain.from_iterable(source.map(partial(_cut, spec)))) if held else None
        return cls(source, spec, threads, pulse, kept)

    def only(self, chunk: Chunk) -> "Rows":
        return replace(self, kept=[chunk], adjust=_unchanged)

    def gathered(self, share: float = 1.0) -> Chunk:
        """About this share of the rows, in memory."""
        return Chunk.joined(self.total(partial(_drawn, share)))

    def spread(self, function: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
        """`map` on the threads, for long work that makes no passes."""
        if len(arguments[0]) == 1:
            return list(map(function, *arguments))
        results = []
        with ThreadPoolExecutor(self.threads) as pool:
            for result in pool.map(function, *arguments):
                results.append(result)
                self.pulse()
        return results

    def total(self, function: Callable[[Chunk], T]) -> T:
        """The sum over all chunks. Tuples add item by item, lists join, and None adds nothing."""
        self.pulse()
        if self.kept is not None:
            total: T | None = _sum(function, self._adjusted, self.threads)
        else:
            over_block = partial(_sum_block, function, self.spec, self.adjust)
            total = reduce(_add, self.source.map(over_block), None)
        if total is None:
            raise Refusal(
                "no_rows", "No training row has a target and a weight above zero. Add some that do."
            )
        return total

    @cached_property
    def _adjusted(self) -> list[Chunk]:
        return list(map(self.adjust, self.kept or ()))


def scattered(count: int) -> Floats:
    """A point in each of `count` equal parts of [0, 1). Even spacing would beat against periodic data."""
    return (np.arange(count) + np.arange(1, count + 1) * 0.6180339887 % 1) / count


def _drawn(share: float, chunk: Chunk) -> list[Chunk]:
    return [chunk.drawn(share)]


def _cut(spec: Specification, block: Block) -> Iterator[Chunk]:
    count, terms = block.dense.shape
    pieces = math.ceil(count / chunk_rows(spec, terms))
    size = math.ceil(count / (pieces + pieces % 2)) if pieces > 1 else count + 1  # Threads get equal shares.
    folds = block.folds if block.folds is not None and spec.folds else np.zeros(count, dtype=np.int8)
    ones = np.ones(size)
    for start in range(0, count, size):
        rows: slice | Integers = slice(start, start + size)
        weights = ones[: count - start] if block.weights is None else np.asarray(block.weights[rows], float)
        if not weights.all():
            rows, weights = start + np.flatnonzero(weights), weights[weights != 0]
        if len(weights):
            design = Design.of(block.dense[rows], block.codes[rows], spec.levels)
            target = np.ascontiguousarray(np.atleast_2d(block.target[rows].T))
            yield Chunk(design, target, np.broadcast_to(weights, target.shape), folds[rows])


def _sum_block(
    function: Callable[[Chunk], T], spec: Specification, adjust: Callable[[Chunk], Chunk], block: Block
) -> Any:
    return _run(function, map(adjust, _cut(spec, block)))


def _sum(function: Callable[[Chunk], Any], chunks: Sequence[Chunk], threads: int) -> Any:
    threads = min(threads, len(chunks))
    if threads < 2:
        return _run(function, chunks)
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(partial(_run, function), [chunks[first::threads] for first in range(1, threads)])
        return reduce(_add, others, _run(function, chunks[::threads]))


def _run(function: Callable[[Chunk], Any], chunks: Iterable[Chunk]) -> Any:
    with np.errstate(over="ignore", invalid="ignore"):  # Callers check that their totals are finite.
        return reduce(_add, map(function, chunks), None)


def _add(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(_add, left, right))
    with np.errstate(over="ignore", invalid="ignore"):
        return left + right
