"""A worker reserves threads and connections for urgent work: changes, revocations and loading models."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from sqlalchemy import Connection

from app.core.database import Database

Result = TypeVar("Result")

_THREADS = 4
"""Four readers and four writers together never wait for a connection from their database's pool."""


def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_THREADS)


@dataclass(frozen=True)
class UrgentWork:
    """Nothing else uses these threads and connections, so no flood of requests can delay urgent work."""

    database: Database
    readers: ThreadPoolExecutor = field(default_factory=_threads)
    writers: ThreadPoolExecutor = field(default_factory=_threads)
    """Writers have their own threads, since all of them may be waiting for a locked database."""

    def for_client(self, has_left: Callable[[], bool]) -> Self:
        return replace(self, database=self.database.for_client(has_left))

    async def read(self, work: Callable[[Connection], Result]) -> Result:
        return await _run(self.readers, self.database.read, work)

    async def write(self, work: Callable[[Connection], Result]) -> Result:
        return await _run(self.writers, self.database.write, work)


async def _run(
    threads: ThreadPoolExecutor,
    connect: Callable[[], AbstractContextManager[Connection]],
    work: Callable[[Connection], Result],
) -> Result:
    def run() -> Result:
        with connect() as connection:
            return work(connection)

    return await asyncio.get_running_loop().run_in_executor(threads, run)
