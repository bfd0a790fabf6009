"""Trainers take jobs from the queue under a lease, and only the holder of a job's lease may end that job."""

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from app.core.database import Database
from app.core.errors import Problem, invalid
from app.core.tables import jobs
from app.jobs.queue import Lane

_LEASE = jobs.c["id", "type", "lane", "request", "created_by", "attempts"]
_OLDEST = select(func.min(jobs.c.id)).where(jobs.c.status == "queued", jobs.c.lane.in_(bindparam("lanes")))
"""This query is built once, since an idle trainer runs it many times a second."""


@dataclass(frozen=True)
class Lease:
    """A lease is the right to run one attempt at a job. It expires unless its trainer keeps renewing it."""

    id: str
    type: str
    lane: Lane
    request: dict[str, Any]
    created_by: str
    attempts: int


def claim(database: Database, lanes: Collection[Lane], seconds: float) -> Lease | None:
    """Starts the oldest queued job of these lanes under a lease of `seconds`, if there is such a job."""
    with database.read() as connection:
        id = connection.scalar(_OLDEST, {"lanes": list(lanes)})
    if id is None:
        return None
    now = time.time()
    start = (
        update(jobs)
        .where(jobs.c.id == id, jobs.c.status == "queued")
        .values(status="running", attempts=jobs.c.attempts + 1, started_at=now, lease_until=now + seconds)
    )
    with database.write() as connection:
        row = connection.execute(start.returning(*_LEASE)).first()
    return Lease(*row) if row else None


def expired(connection: Connection) -> list[Lease]:
    lapsed = select(*_LEASE).where(jobs.c.status == "running", jobs.c.lease_until < time.time())
    return [Lease(*row) for row in connection.execute(lapsed)]


def renew(connection: Connection, lease: Lease, seconds: float, progress: float) -> bool:
    """Extends the lease. Returns False if the job has ended, been cancelled or passed to another trainer."""
    return _update_if_held(connection, lease, lease_until=time.time() + seconds, progress=progress)


def succeed(connection: Connection, lease: Lease, result: dict[str, Any]) -> bool:
    return _update_if_held(
        connection, lease, status="succeeded", progress=1.0, result=result, finished_at=time.time()
    )


def fail(connection: Connection, lease: Lease, problem: Problem) -> None:
    _update_if_held(connection, lease, status="failed", error=problem.document(), finished_at=time.time())


def hand_back(connection: Connection, lease: Lease) -> None:
    """Requeues the job of a trainer that is stopping, and counts no attempt. The runner must be dead."""
    _update_if_held(connection, lease, status="queued", progress=0.0, attempts=lease.attempts - 1)


def retry(connection: Connection, lease: Lease, max_attempts: int) -> None:
    """Requeues a job whose runner or trainer died, or fails the job if it has used all its attempts."""
    if lease.attempts < max_attempts:
        _update_if_held(connection, lease, status="queued", progress=0.0)
        return
    detail = (
        f"The process that ran this job died on each of {lease.attempts} tries. Its input may be the cause."
    )
    fail(connection, lease, invalid("job_crashed", detail))


def _update_if_held(connection: Connection, lease: Lease, **values: Any) -> bool:
    """Updates the job only if the lease is still held, and returns whether it was."""
    held = update(jobs).where(
        jobs.c.id == lease.id, jobs.c.status == "running", jobs.c.attempts == lease.attempts
    )
    return connection.execute(held.values(**values)).rowcount == 1
