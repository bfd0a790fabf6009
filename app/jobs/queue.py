"""Routes submit, read and cancel jobs here. The queue knows nothing of what a job does."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from sqlalchemy import ColumnElement, Connection, Row, func, insert, select, update

from app.core.errors import Problem, invalid, not_found
from app.core.ids import new_id
from app.core.schemas import Page, Paging
from app.core.settings import Settings
from app.core.tables import jobs
from app.jobs.schemas import UNFINISHED, Job, Status
from app.keys.roles import Caller

Lane: TypeAlias = Literal["upload", "fit"]
"""A lane is a part of the queue with its own slots on a trainer, so an upload never waits behind a fit."""


@dataclass(frozen=True)
class Order:
    """An order describes a job that a route wants to submit. `submit` turns it into a row of `jobs`."""

    type: str
    """The type selects the job's handler, in `app/runtime/runner.py`."""
    request: dict[str, Any]
    uses: Sequence[str] = ()
    """The datasets and models with these ids may not be deleted before the job ends."""
    lane: Lane = "fit"
    id: str = field(default_factory=lambda: new_id("job"))
    pinned: dict[str, Any] = field(default_factory=dict)
    """The server adds these fields, such as the current revision, to the request. A retry may have others."""


def submit(
    connection: Connection,
    settings: Settings,
    caller: Caller,
    order: Order,
    idempotency_key: str | None = None,
) -> Job:
    """Queues the job. If the caller has used this idempotency key before, returns that key's job instead."""
    request = order.request | order.pinned
    scoped_key = idempotency_key and f"{caller.id}:{idempotency_key}"
    same_key = select(jobs).where(jobs.c.idempotency_key == scoped_key)
    if scoped_key and (earlier := connection.execute(same_key).first()):
        if (earlier.type, earlier.request | order.pinned) != (order.type, request):
            detail = f"This Idempotency-Key came with another request, for {earlier.id}. Use a new one."
            raise invalid("idempotency_key_reused", detail)
        return as_job(earlier)
    waiting = select(func.count()).where(jobs.c.status == "queued", jobs.c.lane == order.lane)
    if connection.execute(waiting).scalar_one() >= settings.max_queued_jobs:
        detail = f"{settings.max_queued_jobs} jobs are waiting already. Try again when some have run."
        raise Problem(429, "queue_full", detail, {"Retry-After": "10"})
    row = insert(jobs).values(
        id=order.id,
        type=order.type,
        lane=order.lane,
        request=request,
        uses=order.uses,
        idempotency_key=scoped_key or None,
        status="queued",
        progress=0.0,
        attempts=0,
        key_id=caller.id,
        created_by=caller.name,
        created_at=time.time(),
    )
    return as_job(connection.execute(row.returning(jobs)).one())


def get(connection: Connection, id: str) -> Job:
    return as_job(_row(connection, id, *jobs.c))


def has_ended(connection: Connection, id: str) -> bool:
    return _row(connection, id, jobs.c.status).status not in UNFINISHED


def page(connection: Connection, paging: Paging, status: Status | None, type: str | None) -> Page[Job]:
    """Jobs of the upload lane are listed only when their type is asked for."""
    query = select(jobs).where(jobs.c.type == type if type else jobs.c.lane != "upload")
    if status:
        query = query.where(jobs.c.status == status)
    return paging.fetch(connection, query, jobs.c.id, as_job)


def record_success(connection: Connection, id: str, result: dict[str, Any]) -> None:
    """Ends a job that was submitted in this transaction, and whose work was too small to queue."""
    now = time.time()
    ending = {"status": "succeeded", "progress": 1.0, "started_at": now, "finished_at": now}
    connection.execute(update(jobs).where(jobs.c.id == id).values(result=result, **ending))


def release_key(connection: Connection, id: str) -> None:
    """Frees this job's Idempotency-Key, so that the same key can start another job."""
    connection.execute(update(jobs).where(jobs.c.id == id).values(idempotency_key=None))


def cancel(connection: Connection, caller: Caller, id: str) -> None:
    """Cancels an unfinished job, which can then store nothing. A job that has ended stays as it is."""
    job = _row(connection, id, jobs.c.key_id, jobs.c.type)
    if job.key_id != caller.id:
        caller.require("train")
        if job.type == "batch":
            caller.require("operate")
    unfinished = update(jobs).where(jobs.c.id == id, jobs.c.status.in_(UNFINISHED))
    connection.execute(unfinished.values(status="cancelled", finished_at=time.time()))


def require_unused(connection: Connection, id: str) -> None:
    """Refuses the deletion of a dataset or a model that an unfinished job uses."""
    for job in connection.execute(select(jobs.c.id, jobs.c.uses).where(jobs.c.status.in_(UNFINISHED))).all():
        if id in job.uses:
            raise Problem(409, "in_use", f"The job {job.id} needs {id}. Wait for it to end, or cancel it.")


def as_job(row: Row[*tuple[Any, ...]]) -> Job:
    shown = {name: value for name, value in row._asdict().items() if name in Job.model_fields}
    return Job(**(row.result or {}) | shown)


def _row(connection: Connection, id: str, *columns: ColumnElement[Any]) -> Row[*tuple[Any, ...]]:
    row = connection.execute(select(*columns).where(jobs.c.id == id)).first()
    if row is None:
        raise not_found("job", id)
    return row
