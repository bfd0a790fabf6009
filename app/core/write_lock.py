"""Writers to the database take turns on this lock."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from app.core.errors import Problem, unavailable

_POLL_SECONDS = 0.001
"""A waiting writer tries the lock file this often, which is about as long as a short write takes."""


class WriteLock:
    """The threads of one connection pool queue here, so only one of them waits for other pools' writers.

    On PostgreSQL, that thread then waits its turn for an advisory lock, in `Database.write`. On SQLite it
    polls a lock file. That file stays locked during a commit's checkpoint too, because SQLite before 3.51.3
    can lose a commit that races with a checkpoint.
    """

    def __init__(self, sqlite_path: str | None, timeout_seconds: float, urgent: bool) -> None:
        self._threads = threading.Lock()
        self._timeout_seconds = timeout_seconds
        self._urgent = urgent
        self._files = sqlite_path and (_file_lock(f"{sqlite_path}.gate"), _file_lock(f"{sqlite_path}.lock"))

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as stack:
            if not self._threads.acquire(timeout=self._timeout_seconds):
                raise _busy()
            stack.callback(self._threads.release)
            if self._files:
                gate, lock = self._files
                self._lock_file(gate, lock)
                stack.callback(lock.release)
            yield

    def _lock_file(self, gate: FileLock, lock: FileLock) -> None:
        """Every writer takes `gate` before `lock`. An urgent writer holds `gate` until it has `lock`.

        No writer that comes later can therefore overtake an urgent one.
        """
        try:
            with gate.acquire(self._timeout_seconds):
                if self._urgent:
                    lock.acquire(self._timeout_seconds)
            if not self._urgent:
                lock.acquire(self._timeout_seconds)
        except Timeout:
            raise _busy() from None


def _file_lock(path: str) -> FileLock:
    return FileLock(path, poll_interval=_POLL_SECONDS, thread_local=False)


def _busy() -> Problem:
    return unavailable("database_unavailable", "Another writer holds the database. Try again.")
