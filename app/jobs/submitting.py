"""A route starts a job through the `Submit` dependency."""

from functools import partial
from typing import Annotated, Any

from fastapi import Depends, Header, Request, Response
from fastapi.concurrency import run_in_threadpool

from app.core.database import Database
from app.core.dependencies import Config, Db, Reports
from app.core.settings import Settings
from app.jobs import queue, wakeups
from app.jobs.schemas import Job
from app.jobs.waiting import Wait, wait_for
from app.keys.access import Who
from app.keys.roles import Caller

IdempotencyKey = Annotated[str | None, Header(max_length=200, description="Makes a retry safe.")]

ENDED: dict[int | str, dict[str, Any]] = {200: {"model": Job, "description": "The job ended within `wait`."}}
"""A route that submits a job passes this as its `responses`."""


def enqueue(
    database: Database,
    settings: Settings,
    caller: Caller,
    order: queue.Order,
    idempotency_key: str | None = None,
) -> Job:
    with database.write() as connection:
        job = queue.submit(connection, settings, caller, order, idempotency_key)
    wakeups.notify(settings.data_dir, "queue")
    return job


class _Submitter:
    """Queues a job under the request's Idempotency-Key, and waits for it as long as `wait` asks.

    The response is 200 if the job has ended by then, and 202 otherwise.
    """

    def __init__(
        self,
        request: Request,
        database: Db,
        reports: Reports,
        settings: Config,
        caller: Who,
        wait: Wait = 0,
        idempotency_key: IdempotencyKey = None,
    ) -> None:
        self._request = request
        self._reports = reports
        self._wait = wait
        self._enqueue = partial(enqueue, database, settings, caller, idempotency_key=idempotency_key)

    async def __call__(self, order: queue.Order) -> Response:
        job = await run_in_threadpool(self._enqueue, order)
        ended = await wait_for(self._request, job.id, self._wait)
        if self._wait:
            response = await self._reports.after_commit().respond(queue.get, job.id)
        else:
            response = Response(job.model_dump_json(), media_type="application/json")
        response.status_code = 200 if ended else 202
        response.headers["Location"] = f"/v1/jobs/{job.id}"
        return response


Submit = Annotated[_Submitter, Depends()]
