"""Holding an answer until a job ends, without holding a thread or a connection."""

import asyncio
import time
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.exc import OperationalError

from app.core.database import Database
from app.core.dependencies import Config, Db
from app.jobs import queue
from app.jobs.schemas import Job
from app.keys.access import Who

Wait = Annotated[float, Query(ge=0, le=86_400, description="Seconds to hold the answer until the job ends.")]

ENDED: dict[int | str, dict[str, Any]] = {200: {"model": Job, "description": "The job ended within `wait`."}}
"""For the `responses` of a route that submits a job."""


async def wait_for(request: Request, job: Job, seconds: float) -> Job:
    """The job when it ends; or as it stands when time is up, the client leaves or the server is stopping."""
    state, start = request.app.state, time.monotonic()
    while not job.finished and (waited := time.monotonic() - start) < seconds:
        if state.stopping() or await request.is_disconnected():
            break
        # Looking ever less often adds about a twentieth to any wait.
        await asyncio.sleep(min(0.003 + waited / 20, 0.25))
        with suppress(OperationalError):  # The job outlasts a database's restart, and so does the wait.
            job = await run_in_threadpool(look_up, state.database, job.id)
    return job


def look_up(database: Database, id: str) -> Job:
    with database.read() as connection:
        return queue.get(connection, id)


class _Submitter:
    """Everything that routes which start a job have in common: the key, the wait, and 202 or 200."""

    def __init__(
        self,
        request: Request,
        response: Response,
        database: Db,
        settings: Config,
        caller: Who,
        wait: Wait = 0,
        idempotency_key: Annotated[str | None, Header(max_length=200)] = None,
    ) -> None:
        self._request, self._response, self._wait = request, response, wait

        def enqueue(order: queue.Order) -> Job:
            with database.write() as connection:
                return queue.submit(connection, settings, caller, order, idempotency_key)

        self._enqueue = enqueue

    async def __call__(self, order: queue.Order) -> Job:
        job = await wait_for(self._request, await run_in_threadpool(self._enqueue, order), self._wait)
        self._response.status_code = 200 if job.finished and self._wait else 202
        self._response.headers["Location"] = f"/v1/jobs/{job.id}"
        return job


Submit = Annotated[_Submitter, Depends()]
