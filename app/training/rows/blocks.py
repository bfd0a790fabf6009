"""A table is worked on in blocks of rows, which are held in memory, read on each pass, or sent to Dask."""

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

CALLS_PER_THREAD = 2
"""Each thread has one call running and one waiting, so that it is never idle."""
_MOST_THREADS = 4
"""Each thread holds a block, and Polars and BLAS have threads of their own."""
_BLOCKS_IN_MEMORY = 12
"""Every thread's block must fit in the memory allowed, together with two working copies of it."""
_MOST_BLOCK_BYTES = 32 * MiB
_MOST_BLOCK_ROWS = 2**18
_FEWEST_BLOCK_ROWS = 16
"""Larger blocks would be no quicker, and smaller ones would spend their time on Python's overhead."""
_SHARE_OF_JOB_MEMORY = 1 / 4
"""Held blocks may take this share, because a solver may copy them and needs room of its own."""
_CELL_BYTES = 8


@dataclass(frozen=True)
class Workers:
    start: Callable[[Callable[[], Any]], Callable[[], Any]]
    """This function starts a call, and returns a function that waits for its result."""
    most_running: int
    """This many calls may be under way, which bounds the memory that their results take."""

    def run(self, calls: Iterable[Callable[[], T]]) -> Iterator[T]:
        started: deque[Callable[[], T]] = deque()
        for call in calls:
            started.append(self.start(call))
            if len(started) >= self.most_running:
                yield started.popleft()()
        while started:
            yield started.popleft()()


@contextmanager
def threads() -> Iterator[Workers]:
    count = min(cores(), _MOST_THREADS)
    with ThreadPoolExecutor(count) as pool:
        yield Workers(lambda call: pool.submit(call).result, CALLS_PER_THREAD * count)


@dataclass(frozen=True)
class Pipeline(Generic[T]):
    """A pipeline passes each of its blocks through the same steps. It is a block source for the solvers."""

    items: list[Any]
    """Each item is a block as it is before the steps."""
    workers: Workers
    in_memory: bool
    """In memory, a step runs once and its results replace the items. Otherwise it runs on every pass."""
    steps: tuple[Callable[[Any], Any], ...] = ()

    def then(self, step: Callable[[T], U]) -> "Pipeline[U]":
        """A pipeline in memory is emptied as the step runs, so that the table is never held twice."""
        if not self.in_memory:
            return Pipeline(self.items, self.workers, False, (*self.steps, step))
        calls = (partial(step, self.items.pop(0)) for _ in range(len(self.items)))
        return Pipeline(list(self.workers.run(calls)), self.workers, True)

    def map(self, function: Callable[[T], U]) -> Iterator[U]:
        return self.workers.run(partial(_apply, (*self.steps, function), block) for block in self.items)


def rows_per_block(settings: Settings, width: int) -> int:
    """The result is a power of two, as Parquet's row groups are, so no block decodes more than it needs."""
    block_bytes = min(settings.max_in_memory_bytes // _BLOCKS_IN_MEMORY, _MOST_BLOCK_BYTES)
    rows = max(min(block_bytes // (_CELL_BYTES * width), _MOST_BLOCK_ROWS), _FEWEST_BLOCK_ROWS)
    return 1 << (rows.bit_length() - 1)


def fits_in_memory(settings: Settings, cells: int) -> bool:
    room = min(settings.max_in_memory_bytes, settings.job_memory_bytes * _SHARE_OF_JOB_MEMORY)
    return not settings.dask_scheduler and _CELL_BYTES * cells <= room


def _apply(steps: Sequence[Callable[[Any], Any]], block: Any) -> Any:
    return reduce(lambda value, step: step(value), steps, block)
