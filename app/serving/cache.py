"""What a worker keeps in memory, and the promise that none of it is older than a request.

A request needs a read of the change counter that began after it did; requests that come together
share one read. Whatever has changed is dropped, and loaded again by the first request that needs it.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Connection

from app.core.database import Database
from app.core.errors import unavailable
from models.errors import Notice

Value = TypeVar("Value")
log = logging.getLogger(__name__)

PATIENCE_SECONDS = 1.0
_MOST_ENTRIES = 10_000


class Cache:
    def __init__(self, database: Database, max_stale_seconds: float) -> None:
        self.entries: dict[str, Any] = {}
        """By subject. Trust one only if `is_current`, or after `confirm`."""
        self._loading: dict[str, asyncio.Task[Any]] = {}
        self._database = database
        self._max_stale_seconds = max_stale_seconds
        self._counter = 0
        self._connection: Any = None
        self._thread = ThreadPoolExecutor(1)
        self._wanted = asyncio.Event()
        self._next: asyncio.Future[bool] | None = None
        self._deadline = 0.0
        self._confirmed_at = -float("inf")
        self._failing = False

    def is_current(self, since: float) -> bool:
        """Whether that is known without waiting. SQLite answers in microseconds, so it is asked at once."""
        if self._confirmed_at <= since and self._database.is_sqlite and not self._failing:
            with suppress(Exception):  # `confirm` tries again, and says so if it fails.
                self._drop_changed(time.monotonic(), self._read())
        return self._confirmed_at > since

    def confirm(self) -> asyncio.Future[bool]:
        """Whether the entries are current, as a read that has yet to begin will tell."""
        if self._next is None:
            self._next = asyncio.get_running_loop().create_future()
            self._deadline = time.monotonic() + PATIENCE_SECONDS
            self._wanted.set()
            if self._failing and self._may_be_stale():
                self._next.set_result(False)  # An old answer will do, so nobody need wait for this try.
        return self._next

    def stale_or_refuse(self) -> Notice:
        """For a request whose `confirm` failed: the warning for its answer, or else the refusal."""
        if not self._may_be_stale():
            raise unavailable(
                "state_unconfirmed", "The database is out of reach, so an answer might be stale."
            )
        return Notice("stale", "The database is out of reach, so this answer may lack a recent change.")

    def _may_be_stale(self) -> bool:
        return time.monotonic() - self._confirmed_at < self._max_stale_seconds

    async def load(self, subject: str, make: Callable[[], Coroutine[Any, Any, Value]]) -> Value:
        """The entry, made once however many ask. A failure is not remembered."""
        if subject in self.entries:
            entry: Value = self.entries[subject]
            return entry
        if subject not in self._loading:
            self._loading[subject] = asyncio.create_task(make())
            self._loading[subject].add_done_callback(lambda task: self._keep(subject, task))
        loading: asyncio.Task[Value] = self._loading[subject]
        return await asyncio.shield(loading)

    async def query(self, find: Callable[[Connection, str], Value], name: str) -> Value:
        def run() -> Value:
            with self._database.read() as connection:
                return find(connection, name)

        return await asyncio.to_thread(run)

    async def watch(self) -> None:
        """Answers `confirm`, for as long as the worker lives."""
        while await self._wanted.wait():
            self._wanted.clear()
            waiting, self._next = self._next, None
            self._failing = not await self._catch_up(self._deadline)
            if waiting and not waiting.done():
                waiting.set_result(not self._failing)

    def _keep(self, subject: str, task: asyncio.Task[Any]) -> None:
        failed = task.cancelled() or task.exception()
        # A load that a change overtook serves those who were waiting for it, and nobody later.
        if self._loading.get(subject) is task:
            del self._loading[subject]
            if not failed:
                self.entries[subject] = task.result()
            if len(self.entries) > _MOST_ENTRIES:
                del self.entries[next(iter(self.entries))]

    async def _catch_up(self, deadline: float) -> bool:
        while True:
            began = time.monotonic()
            try:
                # SQLite never makes a reader wait. A network may hang.
                changes = self._read() if self._database.is_sqlite else await self._read_in_thread(deadline)
                self._drop_changed(began, changes)
                return True
            except Exception as error:
                if time.monotonic() >= deadline:
                    log.warning("cannot confirm state", extra={"cause": type(error).__name__})
                    return False
                await asyncio.sleep(0.05)

    def _drop_changed(self, read_at: float, changes: list[tuple[str, int]]) -> None:
        for subject, counter in changes:
            self.entries.pop(subject, None)
            self._loading.pop(subject, None)
            self._counter = max(self._counter, counter)
        self._confirmed_at = read_at

    async def _read_in_thread(self, deadline: float) -> list[tuple[str, int]]:
        async with asyncio.timeout(max(deadline - time.monotonic(), 0.1)):
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._read)

    def _read(self) -> list[tuple[str, int]]:
        """On the driver's own connection: SQLAlchemy would cost more than all the rest of a prediction."""
        if self._connection is None:
            self._connection = self._database.dedicated()
        try:
            query = f"SELECT subject, counter FROM changes WHERE counter > {self._counter:d}"
            changes: list[tuple[str, int]] = self._connection.execute(query).fetchall()
            return changes
        except Exception:
            broken, self._connection = self._connection, None
            with suppress(Exception):
                broken.close()
            raise
