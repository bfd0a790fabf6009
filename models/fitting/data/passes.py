"""A pass applies a function to every chunk of the training rows, and adds up the results."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from models.errors import Refusal
from models.fitting.data.blocks import Block, BlockSource, InMemory
from models.fitting.data.chunks import Chunk, cut
from models.fitting.specification import Specification

T = TypeVar("T")

_LARGE_ALLOCATION = 30 << 20  # This is just under the most bytes that glibc will learn to keep.


@dataclass(frozen=True)
class TrainingData:
    source: BlockSource
    spec: Specification
    threads: int
    """The threads share chunks in memory. Any other source spreads its own blocks."""
    report_progress: Callable[[], None]
    in_memory: Sequence[Chunk] | None
    """Blocks that are in memory anyway are cut and transformed only once."""
    transform: Callable[[Chunk], Chunk] | None = None

    def transformed(self, transform: Callable[[Chunk], Chunk]) -> "TrainingData":
        chunks = None if self.in_memory is None else list(map(transform, self.in_memory))
        return replace(self, in_memory=chunks, transform=transform)

    def collect(self, share: float = 1.0) -> Chunk:
        """One pass brings about this share of the rows into memory."""
        return Chunk.joined(self.total(partial(_sample_as_list, share)))

    def total(self, function: Callable[[Chunk], T]) -> T:
        """One pass sums a function over the chunks. Tuples and dictionaries add by item, and lists join."""
        self.report_progress()
        if self.in_memory is not None:
            total: T | None = _sum_on_threads(function, self.in_memory, self.threads)
        else:
            sum_block = partial(_sum_block, function, self.spec, self.transform)
            total = reduce(_add, self.source.map(sum_block), None)
        if total is None:
            message = "No training row has a target and a weight above zero. Add some that do."
            raise Refusal("no_rows", message)
        return total

    def map_on_threads(self, function: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
        """The threads share long work that makes no passes."""
        if len(arguments[0]) == 1:
            return list(map(function, *arguments))
        results = []
        with ThreadPoolExecutor(self.threads) as pool:
            for result in pool.map(function, *arguments):
                results.append(result)
                self.report_progress()
        return results


@contextmanager
def training_data(
    source: BlockSource, spec: Specification, report_progress: Callable[[], None]
) -> Iterator[TrainingData]:
    """The passes take over BLAS's threads, because chunks also share out the work between the products."""
    # Once glibc has seen a large array freed it keeps smaller ones, so chunks stop paying for new pages.
    np.empty(_LARGE_ALLOCATION, np.uint8)
    threads = max((library["num_threads"] for library in _blas().info()), default=1)
    chunks = None
    if isinstance(source, InMemory):
        chunks = [chunk for block in source.blocks for chunk in cut(spec, block)]
    with one_blas_thread():
        yield TrainingData(source, spec, threads, report_progress, chunks)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On a busy machine, BLAS's threads can wait for one another far longer than a small product takes."""
    with _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


def _sample_as_list(share: float, chunk: Chunk) -> list[Chunk]:
    return [chunk.sample(share)]


def _sum_block(
    function: Callable[[Chunk], Any],
    spec: Specification,
    transform: Callable[[Chunk], Chunk] | None,
    block: Block,
) -> Any:
    chunks = cut(spec, block)
    return _sum(function, map(transform, chunks) if transform else chunks)


def _sum_on_threads(function: Callable[[Chunk], Any], chunks: Sequence[Chunk], threads: int) -> Any:
    threads = min(threads, len(chunks))
    if threads < 2:
        return _sum(function, chunks)
    with ThreadPoolExecutor(threads - 1) as pool:
        others = pool.map(partial(_sum, function), [chunks[first::threads] for first in range(1, threads)])
        return reduce(_add, others, _sum(function, chunks[::threads]))


@np.errstate(over="ignore", invalid="ignore")  # Callers check that their totals are finite.
def _sum(function: Callable[[Chunk], Any], chunks: Iterable[Chunk]) -> Any:
    return reduce(_add, map(function, chunks), None)


def _add(left: Any, right: Any) -> Any:
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(_add, left, right))
    if isinstance(left, dict):
        return {name: _add(value, right[name]) for name, value in left.items()}
    with np.errstate(over="ignore", invalid="ignore"):
        return left + right
