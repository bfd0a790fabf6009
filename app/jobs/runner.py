"""A runner is a child process of the trainer. It runs one job after another, and stores how each ended."""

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
from app.jobs import leases, wakeups
from app.jobs.leases import Lease
from app.jobs.task import Handler, Outcome, Task
from app.jobs.workspace import record_owner, workspace

log = logging.getLogger(__name__)

_RETRY_SECONDS = 0.5
"""A finished job waits this long between tries to store its result, so as not to flood a failing database."""
_PROGRESS_STEP = 0.005
"""Smaller advances are not sent to the trainer, so a job sends at most 200 messages."""
_MAX_PROGRESS = 0.99
"""Only a job whose result has been stored shows a progress of 1."""


def run_jobs(settings: Settings, handlers: Mapping[str, Handler], trainer: Connection) -> None:
    """The trainer sends a lease for each job. The runner replies with the job's progress, and then None."""
    when_orphaned(lambda: os._exit(1))
    database = Database(settings)
    with suppress(EOFError, ConnectionError):
        while True:
            lease: Lease = trainer.recv()
            trainer.send(0.0)
            start = time.monotonic()
            code = _run(lease, handlers[lease.type], settings, database, _throttled(trainer.send))
            wakeups.notify(settings.data_dir, lease.id)
            seconds = round(time.monotonic() - start, 3)
            log.info(
                "job ended", extra={"job": lease.id, "type": lease.type, "code": code, "seconds": seconds}
            )
            trainer.send(None)


def _run(
    lease: Lease, handler: Handler, settings: Settings, database: Database, progress: Callable[[float], None]
) -> str | None:
    """Runs the job and stores its outcome. Returns the code of its error, or None if it succeeded."""
    try:
        with workspace(settings) as scratch:
            task = Task(lease.id, lease.request, lease.created_by, settings, database, scratch, progress)
            _store_with_retries(lease, task, handler(task))
    except Exception as error:
        problem = as_problem(error)
        if problem.code == "database_unavailable":
            # The job is not at fault. The trainer will find it still marked as running, and retry it.
            return problem.code
        with database.write() as connection:
            leases.fail(connection, lease, problem)
        return problem.code
    return None


def _store_with_retries(lease: Lease, task: Task, outcome: Outcome) -> None:
    """A job may have taken hours, so it waits out a locked or restarting database, within its limit."""
    while True:
        try:
            return _store(lease, task, outcome)
        except Exception as error:
            # `sweep` may delete files that have left the scratch folder, so then only a new attempt is safe.
            if (problem := as_problem(error)).code != "database_unavailable" or not task.scratch.exists():
                raise problem from None
            log.warning("job waits for the database", extra={"job": lease.id})
            time.sleep(_RETRY_SECONDS)


def _store(lease: Lease, task: Task, outcome: Outcome) -> None:
    """The job's files are synced and moved into place before the commit that refers to them."""
    if outcome.folder:
        record_owner(task.scratch, task.id)
        files.sync_tree(task.scratch)
        outcome.folder.parent.mkdir(exist_ok=True)
        files.sync(task.settings.data_dir)
    with task.database.write() as connection:
        if not leases.succeed(connection, lease, outcome.result):
            return
        for statement in outcome.writes:
            connection.execute(statement)
        if outcome.folder:
            # An earlier attempt may have moved its folder here, and then died before its commit.
            shutil.rmtree(outcome.folder, ignore_errors=True)
            task.scratch.rename(outcome.folder)
            files.sync(outcome.folder.parent)


def _throttled(send: Callable[[float], None]) -> Callable[[float], None]:
    last_sent = 0.0

    def progress(done: float) -> None:
        nonlocal last_sent
        if done >= last_sent + _PROGRESS_STEP:
            last_sent = min(float(done), _MAX_PROGRESS)
            send(last_sent)

    return progress
