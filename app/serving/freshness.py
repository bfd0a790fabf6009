"""Nothing that a worker keeps may be older than the request that uses it.

A request needs a read of the change log that began after it did; requests that come together share one read.
Whatever the log names is dropped from the cache, and loaded again by the first request that needs it.
"""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeAlias

from app.core.database import Database
from app.core.errors import unavailable
from app.serving.cache import Cache
from models.errors import Notice

log = logging.getLogger(__name__)

_Entry: TypeAlias = tuple[int, int, str]
"""An entry is the counter, token and subject of one change."""

_QUERY = "SELECT counter, token, subject FROM changes WHERE counter >= %d ORDER BY counter"
_TICK_SECONDS = 0.05
_PATIENCE_TICKS = 20
"""Patience is counted in ticks spent waiting, so that time on a busy loop is not blamed on the database."""


class Freshness:
    def __init__(self, database: Database, cache: Cache, max_stale_seconds: float) -> None:
        self._database = database
        self._cache = cache
        self._max_stale_seconds = max_stale_seconds
        self._last_seen: _Entry = (0, 0, "")
        self._connection: Any = None
        self._thread = ThreadPoolExecutor(1)
        self._wanted = asyncio.Event()
        self._next: asyncio.Future[bool] | None = None
        self._ticks = 0
        self._deadline = 0
        self._confirmed_at = -float("inf")
        self._failing = False

    def is_current(self, since: float) -> bool:
        """The cache is current if a read began after `since`. SQLite is so quick that it is read at once."""
        if self._confirmed_at <= since and self._database.is_sqlite and not self._failing:
            with suppress(Exception):  # `confirm` tries again, and says so if it fails.
                self._drop_changed(time.monotonic(), self._read())
        return self._confirmed_at > since

    def confirm(self) -> asyncio.Future[bool]:
        """The future says whether a read that has yet to begin has brought the cache up to date."""
        if self._next is None:
            self._next = asyncio.get_running_loop().create_future()
            self._deadline = self._ticks + _PATIENCE_TICKS
            self._wanted.set()
            if self._failing and self._may_be_stale():
                self._next.set_result(False)  # An old answer will do, so nobody need wait for this try.
        return self._next

    def stale_or_refuse(self) -> Notice:
        """A request whose `confirm` failed gets this warning with its answer, or is refused."""
        if not self._may_be_stale():
            raise unavailable(
                "state_unconfirmed", "The database is out of reach, so an answer might be stale."
            )
        return Notice("stale", "The database is out of reach, so this answer may lack a recent change.")

    async def watch(self) -> None:
        """This task answers `confirm`, for as long as the worker lives."""
        self._confirm_each_second()
        while await self._wanted.wait():
            self._wanted.clear()
            waiting = self._next
            self._next = None
            self._failing = not await self._catch_up(self._deadline)
            if waiting and not waiting.done():
                waiting.set_result(not self._failing)

    def close(self) -> None:
        if self._connection is not None:
            with suppress(Exception):
                self._connection.close()
            self._connection = None

    def _confirm_each_second(self) -> None:
        """This keeps a worker that gets no requests within LINSERVE_MAX_STALE_SECONDS."""
        self.confirm()
        asyncio.get_running_loop().call_later(1, self._confirm_each_second)

    def _may_be_stale(self) -> bool:
        return time.monotonic() - self._confirmed_at < self._max_stale_seconds

    async def _catch_up(self, deadline: int) -> bool:
        while True:
            began = time.monotonic()
            try:
                # SQLite never makes a reader wait. A network may hang.
                entries = self._read() if self._database.is_sqlite else await self._read_in_thread(deadline)
                self._drop_changed(began, entries)
                return True
            except Exception as error:
                if self._ticks >= deadline:
                    log.warning("cannot confirm state", extra={"cause": type(error).__name__})
                    return False
                await asyncio.sleep(_TICK_SECONDS)
                self._ticks += 1

    def _drop_changed(self, read_at: float, entries: list[_Entry]) -> None:
        """The entries start with the last one seen, unless the log has lost it.

        Then the database has gone back in time, or the worker is far behind, and anything may have changed.
        """
        if entries and entries[0] == self._last_seen:
            for _, _, subject in entries[1:]:
                self._cache.drop(subject)
        else:
            self._cache.clear()
        self._last_seen = entries[-1] if entries else (0, 0, "")
        self._confirmed_at = read_at

    async def _read_in_thread(self, deadline: int) -> list[_Entry]:
        reading = asyncio.get_running_loop().run_in_executor(self._thread, self._read)
        while not (await asyncio.wait([reading], timeout=_TICK_SECONDS))[0]:
            self._ticks += 1
            if self._ticks > deadline + 1:
                reading.cancel()
                raise TimeoutError
        return reading.result()

    def _read(self) -> list[_Entry]:
        """The driver is used directly, as SQLAlchemy would cost more than the rest of a prediction."""
        if self._connection is None:
            self._connection = self._database.dedicated()
        try:
            entries: list[_Entry] = self._connection.execute(_QUERY % self._last_seen[0]).fetchall()
            return entries
        except Exception:
            self.close()
            raise
