"""The lock on which writers take turns."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from app.core.errors import Problem, unavailable

_POLL_SECONDS = 0.001


class WriteLock:
    """The threads that share a pool queue here, so that only one of them waits for the other pools' writers.

    PostgreSQL serves those few in order, on its advisory lock. For SQLite they poll a lock file, which also
    covers a commit's checkpoint: SQLite before 3.51.3 can lose a commit that races with one.
    """

    def __init__(self, sqlite_path: str | None, patience: float, urgent: bool) -> None:
        self._threads = threading.Lock()
        self._timeout_seconds = patience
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
        """Every writer passes the gate. An urgent one keeps it shut while it waits, so none overtakes it."""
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
