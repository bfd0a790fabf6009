"""Takes jobs from the database under a lease, and runs each in a child process that it can kill."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait

from app.core.database import Database
from app.core.errors import Problem, as_problem
from app.core.processes import REST_SECONDS
from app.core.settings import Settings
from app.jobs import bell, leases
from app.jobs.child import Child
from app.jobs.leases import Lease
from app.jobs.queue import Lane
from app.jobs.workspace import sweep

_LOOK_SECONDS = 0.025
"""Between looks at the children's memory, and for jobs that were queued on another machine."""
_RENEW_SECONDS = 0.5
"""Also how far behind a job's progress is shown, and how long a cancelled one runs on."""


class Trainer:
    def __init__(self, settings: Settings, runner_module: str) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._runner_module = runner_module
        self._slots: Counter[Lane] = Counter({"upload": settings.upload_slots, "fit": settings.fit_slots})
        self._idle: list[Child] = []
        self._busy: dict[Child, Lease] = {}
        self._dying: set[Child] = set()
        self._renew_at = self._tidy_at = self._rest_until = 0.0

    def run(self, stopping: Callable[[], bool]) -> None:
        with bell.listen(self._settings.data_dir, "queue") as queued:
            while not stopping():
                try:
                    self._step()
                except Exception as error:
                    as_problem(error)  # Logs it. The database may well come back.
                    time.sleep(0.5)
                if queued in wait([queued, *(child.pipe for child in self._busy)], _LOOK_SECONDS):
                    queued.recv(1)
        for child in (*self._idle, *self._busy):
            self._kill(child)
        for child in self._dying:
            child.wait()
        for lease in self._busy.values():
            with self._database.write() as connection:
                leases.hand_back(connection, lease)
        sweep(self._settings, self._database)

    def _step(self) -> None:
        for child in list(self._busy):
            if child.is_done():
                detail = "The process that runs jobs could not start. The server's log has the cause."
                self._retire(
                    child, Problem(500, "internal_error", detail) if child.failed_to_start() else None
                )
            elif overrun := child.overrun():
                self._retire(child, overrun)
        if ended := set(filter(Child.has_ended, self._dying)):
            self._dying -= ended
            self._tidy_at = 0  # Their scratch folders can go now.
        now = time.monotonic()
        if now > self._renew_at:
            self._renew()
        if now > self._tidy_at:
            self._tidy()
        self._take_work()

    def _take_work(self) -> None:
        for child in [child for child in self._idle if child.is_done()]:  # It died while it waited.
            self._idle.remove(child)
            self._kill(child)
            if child.failed_to_start():
                self._rest_until = time.monotonic() + REST_SECONDS
        free = self._slots - Counter(lease.lane for lease in self._busy.values())
        if not free or time.monotonic() < self._rest_until:
            return
        # A second child is kept warm too, so that an upload during a fit does not wait for imports.
        while len(self._idle) < (1 if self._busy else min(2, free.total())):
            self._idle.insert(0, Child(self._runner_module, self._settings))
        if lease := leases.claim(self._database, free, self._settings.lease_seconds):
            child = self._idle.pop()
            self._busy[child] = lease
            with suppress(ConnectionError):  # It has just died, which the next step will see.
                child.start(lease)

    def _retire(self, child: Child, problem: Problem | None = None) -> None:
        lease = self._busy.pop(child)
        if problem is None and child.is_reusable() and len(self._idle) < self._slots.total():
            self._idle.append(child)
        else:
            self._kill(child)
        # Both leave alone a job that has ended. If this write fails, the lease runs out instead.
        with self._database.write() as connection:
            if problem:
                leases.fail(connection, lease, problem)
            else:
                leases.retry(connection, lease, self._settings.job_attempts)

    def _kill(self, child: Child) -> None:
        child.kill()
        self._dying.add(child)

    def _renew(self) -> None:
        self._renew_at = time.monotonic() + _RENEW_SECONDS
        for child, lease in list(self._busy.items()):
            with self._database.write() as connection:
                held = leases.renew(connection, lease, self._settings.lease_seconds, child.progress)
            # A job that has just stored its result is no longer held either, and is about to say so.
            if not held:
                time.sleep(0.02)
                if not child.is_done():
                    self._kill(child)
                self._retire(child)

    def _tidy(self) -> None:
        """Clears up after processes that died, here or on another machine."""
        self._tidy_at = time.monotonic() + self._settings.lease_seconds / 3
        sweep(self._settings, self._database)  # First, as a full disk may need the room for the next write.
        with self._database.read() as connection:
            lapsed = [lease for lease in leases.expired(connection) if lease not in self._busy.values()]
        for lease in lapsed:
            with self._database.write() as connection:
                if lease in leases.expired(connection):  # Its trainer may have renewed it since.
                    leases.retry(connection, lease, self._settings.job_attempts)
