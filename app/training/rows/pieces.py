"""Work on a table, piece by piece: held in memory, read again for each pass, or spread over a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Generic, TypeVar

from app.core.processes import cores
from app.core.settings import MiB, Settings

T = TypeVar("T")
U = TypeVar("U")

_MOST_PIECE_BYTES = 32 * MiB


@dataclass(frozen=True)
class Workers:
    start: Callable[[Callable[[], Any]], Callable[[], Any]]
    """Starts a call, and gives back one that waits for its result."""
    ahead: int
    """How many calls may be under way, which bounds the memory that their results take."""

    def run(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        started: deque[Callable[[], T]] = deque()
        for call in calls:
            started.append(self.start(call))
            if len(started) >= self.ahead:
                yield started.popleft()()
        while started:
            yield started.popleft()()


@contextmanager
def threads() -> Iterator[Workers]:
    count = min(cores(), 4)  # Each holds a piece, and Polars and BLAS have threads of their own.
    with ThreadPoolExecutor(count) as pool:
        yield Workers(lambda call: pool.submit(call).result, 2 * count)


@dataclass(frozen=True)
class Pieces(Generic[T]):
    """What some steps make of each of some seeds. Pieces of blocks are a source for the solvers."""

    seeds: Sequence[Any]
    workers: Workers
    held: bool
    """Whether a step is taken once and its results kept, or taken anew on every pass."""
    steps: tuple[Callable[[Any], Any], ...] = ()

    def then(self, step: Callable[[T], U]) -> "Pieces[U]":
        if self.held:
            return Pieces(list(self.map(step)), self.workers, True)
        return Pieces(self.seeds, self.workers, False, (*self.steps, step))

    def map(self, function: Callable[[T], U]) -> Iterator[U]:
        return self.workers.run(partial(_through, (*self.steps, function), seed) for seed in self.seeds)


def rows_per_piece(settings: Settings, width: int) -> int:
    """A power of two, as Parquet's row groups are, so that no piece decodes more than it needs."""
    rows = min(settings.max_in_memory_bytes // 12, _MOST_PIECE_BYTES) // (8 * width)
    return 1 << max(min(rows, 2**18), 16).bit_length() - 1


def may_hold(settings: Settings, cells: int) -> bool:
    """A solver may copy what is held, and needs room of its own."""
    room = min(settings.max_in_memory_bytes, settings.job_memory_bytes // 4)
    return not settings.dask_scheduler and 8 * cells <= room


def _through(steps: Sequence[Callable[[Any], Any]], seed: Any) -> Any:
    return reduce(lambda value, step: step(value), steps, seed)
