"""The trainer takes jobs from the queue, and gives each to a runner: a child process that it can kill."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait

from app.core.database import Database
from app.core.errors import Problem, as_problem
from app.core.processes import RESTART_DELAY_SECONDS
from app.core.settings import Settings
from app.jobs import leases, wakeups
from app.jobs.leases import Lease
from app.jobs.queue import Lane
from app.jobs.runner_process import RunnerProcess
from app.jobs.workspace import sweep

_POLL_SECONDS = 0.025
"""The trainer checks this often on its runners' memory, and for jobs that another machine queued."""
_RENEW_SECONDS = 0.5
"""Leases are renewed this often. A job's shown progress lags, and a cancelled job runs on, for as long."""
_RETRY_SECONDS = 0.5
"""The trainer pauses this long after an error, so as not to flood a failing database or the log."""
_LAST_MESSAGE_SECONDS = 0.02
"""A runner that has just stored its result gets this long to say so, which saves it from being killed."""
_CLEAN_UPS_PER_LEASE = 3
"""With this many, a dead trainer's job is requeued within a third of a lease after its lease expires."""
_WARM_RUNNERS = 2
"""A second runner is started ahead of need, so that an upload during a fit does not wait for imports."""


class Trainer:
    def __init__(self, settings: Settings, runner_module: str) -> None:
        self._settings = settings
        self._database = Database(settings)
        self._runner_module = runner_module
        self._slots: Counter[Lane] = Counter({"upload": settings.upload_slots, "fit": settings.fit_slots})
        self._idle: list[RunnerProcess] = []
        self._busy: dict[RunnerProcess, Lease] = {}
        self._dying: set[RunnerProcess] = set()
        self._renew_at = 0.0
        self._clean_up_at = 0.0
        self._paused_until = 0.0

    def run(self, stopping: Callable[[], bool]) -> None:
        """Runs jobs until `stopping` returns true, and then puts the unfinished ones back in the queue."""
        with wakeups.listen(self._settings.data_dir, "queue") as queued:
            while not stopping():
                try:
                    self._step()
                except Exception as error:
                    as_problem(error)  # This logs the error. The loop goes on, as the database may return.
                    time.sleep(_RETRY_SECONDS)
                if queued in wait([queued, *(runner.pipe for runner in self._busy)], _POLL_SECONDS):
                    queued.recv(1)
        for runner in (*self._idle, *self._busy):
            self._kill(runner)
        for runner in self._dying:
            runner.wait()
        for lease in self._busy.values():
            with self._database.write() as connection:
                leases.hand_back(connection, lease)
        sweep(self._settings, self._database)

    def _step(self) -> None:
        for runner in list(self._busy):
            if runner.is_done():
                detail = "The process that runs jobs could not start. The server's log has the cause."
                self._release(
                    runner, Problem(500, "internal_error", detail) if runner.failed_to_start() else None
                )
            elif problem := runner.exceeded_limit():
                self._release(runner, problem)
        if ended := set(filter(RunnerProcess.has_ended, self._dying)):
            self._dying -= ended
            self._clean_up_at = 0  # The dead runners' scratch folders can be deleted now.
        now = time.monotonic()
        if now > self._renew_at:
            self._renew()
        if now > self._clean_up_at:
            self._clean_up()
        self._take_work()

    def _take_work(self) -> None:
        died_while_idle = [runner for runner in self._idle if runner.is_done()]
        for runner in died_while_idle:
            self._idle.remove(runner)
            self._kill(runner)
            if runner.failed_to_start():
                self._paused_until = time.monotonic() + RESTART_DELAY_SECONDS
        free = self._slots - Counter(lease.lane for lease in self._busy.values())
        if not free or time.monotonic() < self._paused_until:
            return
        while len(self._idle) < (1 if self._busy else min(_WARM_RUNNERS, free.total())):
            self._idle.insert(0, RunnerProcess(self._runner_module, self._settings))
        if lease := leases.claim(self._database, free, self._settings.lease_seconds):
            runner = self._idle.pop()
            self._busy[runner] = lease
            with suppress(ConnectionError):  # The runner has just died, which the next step will see.
                runner.start(lease)

    def _release(self, runner: RunnerProcess, problem: Problem | None = None) -> None:
        """Takes a runner off its job. An unfinished job fails with `problem`, or else is tried again."""
        lease = self._busy.pop(runner)
        if problem is None and runner.is_reusable() and len(self._idle) < self._slots.total():
            self._idle.append(runner)
        else:
            self._kill(runner)
        # Neither call changes a job that has ended. If this write fails, the lease expires instead.
        with self._database.write() as connection:
            if problem:
                leases.fail(connection, lease, problem)
            else:
                leases.retry(connection, lease, self._settings.job_attempts)

    def _kill(self, runner: RunnerProcess) -> None:
        runner.kill()
        self._dying.add(runner)

    def _renew(self) -> None:
        self._renew_at = time.monotonic() + _RENEW_SECONDS
        for runner, lease in list(self._busy.items()):
            with self._database.write() as connection:
                held = leases.renew(connection, lease, self._settings.lease_seconds, runner.progress)
            if not held:
                time.sleep(_LAST_MESSAGE_SECONDS)
                if not runner.is_done():
                    self._kill(runner)
                self._release(runner)

    def _clean_up(self) -> None:
        """Removes the files and requeues the jobs of processes that died, here or on another machine."""
        self._clean_up_at = time.monotonic() + self._settings.lease_seconds / _CLEAN_UPS_PER_LEASE
        sweep(self._settings, self._database)  # This comes first, as a full disk needs room for the writes.
        with self._database.read() as connection:
            lapsed = [lease for lease in leases.expired(connection) if lease not in self._busy.values()]
        for lease in lapsed:
            with self._database.write() as connection:
                if lease in leases.expired(connection):  # The lease may have been renewed meanwhile.
                    leases.retry(connection, lease, self._settings.job_attempts)
