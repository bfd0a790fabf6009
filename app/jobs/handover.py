"""A route hands its request's body to a job as a file, and holds the request until the job has read it."""

import hashlib
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from app.core.database import Database
from app.core.dependencies import Config, Db
from app.core.errors import Problem, invalid, unavailable
from app.jobs import queue
from app.jobs.schemas import Job
from app.jobs.submitting import IdempotencyKey, enqueue
from app.jobs.task import Outcome
from app.jobs.waiting import wait_for
from app.jobs.workspace import workspace
from app.keys.access import Who


@dataclass
class _Handover:
    """A route saves the body to `file()`, builds an `order` for that file, and then calls `run`."""

    request: Request
    database: Db
    settings: Config
    caller: Who
    idempotency_key: IdempotencyKey = None

    @asynccontextmanager
    async def file(self) -> AsyncIterator[Path]:
        """Yields the path to save the request's body to. The file is deleted when the request ends."""
        with workspace(self.settings) as folder:
            path = folder / "upload"
            try:
                yield path
            finally:
                await run_in_threadpool(path.unlink, missing_ok=True)  # This takes a while for gigabytes.

    async def order(self, type: str, path: Path, **fields: Any) -> queue.Order:
        """With an Idempotency-Key the order holds the file's digest, as a retry must send the same file."""
        fields["bytes"] = path.stat().st_size
        if self.idempotency_key:
            fields["sha256"] = await run_in_threadpool(_digest, path)
        return queue.Order(type, fields, lane="upload", pinned={"file": f"{path.parent.name}/{path.name}"})

    async def run(self, order: queue.Order) -> dict[str, Any]:
        """Returns the job's result. A retry shares the first request's job, unless that did not succeed."""
        while True:
            job = await run_in_threadpool(
                enqueue, self.database, self.settings, self.caller, order, self.idempotency_key
            )
            await wait_for(self.request, job.id, math.inf)
            job = await run_in_threadpool(self._conclude, job.id, is_own=job.id == order.id)
            if job.id == order.id or job.status not in ("failed", "cancelled"):
                return _result(job)

    async def record(self, order: queue.Order, outcome: Outcome) -> dict[str, Any]:
        """Records a job that has already succeeded, for a small file that the route has read by itself."""

        def store() -> Job:
            with self.database.write() as connection:
                job = queue.submit(connection, self.settings, self.caller, order, self.idempotency_key)
                if job.id == order.id:
                    for statement in outcome.writes:
                        connection.execute(statement)
                    queue.record_success(connection, job.id, outcome.result)
                return queue.get(connection, job.id)

        return _result(await run_in_threadpool(store))

    def _conclude(self, id: str, *, is_own: bool) -> Job:
        """Cancels this request's job if it is unfinished, since its file is about to be deleted.

        A job that did not succeed gives up its Idempotency-Key, so that a retry starts a new job.
        """
        # `self.database` would roll these writes back if the client has left.
        database: Database = self.request.app.state.database
        with database.read() as connection:
            job = queue.get(connection, id)
        if job.status == "succeeded" or not (is_own or job.finished):
            return job
        with database.write() as connection:
            queue.cancel(connection, self.caller, id)
            job = queue.get(connection, id)
            if job.status != "succeeded":
                queue.release_key(connection, id)
        return job


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _result(job: Job) -> dict[str, Any]:
    if job.status == "succeeded":
        return job.model_dump()
    if job.error is None:
        raise unavailable("upload_interrupted", "The upload was stopped before it was read. Send it again.")
    if job.error.code == "job_crashed":
        detail = (
            "The file made its reader crash. If it is a workbook, look for stray cells far from the table."
        )
        raise invalid("unreadable_file", detail)
    raise Problem(job.error.status, job.error.code, job.error.detail)


Handover = Annotated[_Handover, Depends()]
