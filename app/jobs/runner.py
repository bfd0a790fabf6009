"""Inside a trainer's child: runs one job after another, and stores how each ended."""

import logging
import os
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection

from app.core import files
from app.core.database import Database
from app.core.errors import as_problem
from app.core.processes import when_orphaned
from app.core.settings import Settings
from app.jobs import bell, leases
from app.jobs.leases import Lease
from app.jobs.task import Handler, Outcome, Task
from app.jobs.workspace import sign, workspace

log = logging.getLogger(__name__)


def run_jobs(settings: Settings, handlers: Mapping[str, Handler], trainer: Connection) -> None:
    """The trainer sends a lease, and hears back the job's progress, from 0, and then None."""
    when_orphaned(lambda: os._exit(1))
    database = Database(settings)
    with suppress(EOFError, ConnectionError):
        while True:
            lease: Lease = trainer.recv()
            trainer.send(0.0)
            start = time.monotonic()
            code = _run(lease, handlers[lease.type], settings, database, _throttled(trainer.send))
            bell.ring(settings.data_dir, lease.id)
            seconds = round(time.monotonic() - start, 3)
            log.info(
                "job ended", extra={"job": lease.id, "type": lease.type, "code": code, "seconds": seconds}
            )
            trainer.send(None)


def _run(
    lease: Lease, handler: Handler, settings: Settings, database: Database, progress: Callable[[float], None]
) -> str | None:
    try:
        with workspace(settings) as scratch:
            task = Task(lease.id, lease.request, lease.created_by, settings, database, scratch, progress)
            _store_patiently(lease, task, handler(task))
    except Exception as error:
        problem = as_problem(error)
        if problem.code == "database_unavailable":
            return problem.code  # Not the job's fault: the trainer sees it still running, and tries again.
        with database.write() as connection:
            leases.fail(connection, lease, problem)
        return problem.code
    return None


def _store_patiently(lease: Lease, task: Task, outcome: Outcome) -> None:
    """Hours of work are worth waiting out a locked or restarting database, within the job's time cap."""
    while True:
        try:
            return _store(lease, task, outcome)
        except Exception as error:
            # Once the files have moved, the sweep may take them, and only a new attempt is safe.
            if (problem := as_problem(error)).code != "database_unavailable" or not task.scratch.exists():
                raise problem from None
            log.warning("job waits for the database", extra={"job": lease.id})
            time.sleep(0.5)


def _store(lease: Lease, task: Task, outcome: Outcome) -> None:
    """Files reach the disk, and their place, before the commit that makes them known."""
    if outcome.folder:
        sign(task.scratch, task.id)
        files.sync_tree(task.scratch)
        outcome.folder.parent.mkdir(exist_ok=True)
        files.sync(task.settings.data_dir)
    with task.database.write() as connection:
        if not leases.succeed(connection, lease, outcome.result):
            return
        for statement in outcome.writes:
            connection.execute(statement)
        if outcome.folder:
            shutil.rmtree(outcome.folder, ignore_errors=True)  # Of an attempt that died before its commit.
            task.scratch.rename(outcome.folder)
            files.sync(outcome.folder.parent)


def _throttled(send: Callable[[float], None]) -> Callable[[float], None]:
    told = 0.0

    def progress(done: float) -> None:
        nonlocal told
        if done >= told + 0.005:
            send(told := min(float(done), 0.99))

    return progress
