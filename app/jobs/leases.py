"""The queue as a trainer sees it. Whoever holds a job's latest attempt, and nobody else, may end it."""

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
"""Built once, as an idle trainer asks it many times a second."""


@dataclass(frozen=True)
class Lease:
    id: str
    type: str
    lane: Lane
    request: dict[str, Any]
    created_by: str
    attempts: int


def claim(database: Database, lanes: Collection[Lane], seconds: float) -> Lease | None:
    """The oldest job that waits in one of the lanes."""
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
    """False once the job has ended, been cancelled or passed to another trainer."""
    return _change(connection, lease, lease_until=time.time() + seconds, progress=progress)


def succeed(connection: Connection, lease: Lease, result: dict[str, Any]) -> bool:
    return _change(
        connection, lease, status="succeeded", progress=1.0, result=result, finished_at=time.time()
    )


def fail(connection: Connection, lease: Lease, problem: Problem) -> None:
    _change(connection, lease, status="failed", error=problem.document(), finished_at=time.time())


def hand_back(connection: Connection, lease: Lease) -> None:
    """For a clean stop, which does not count against the job. Its process must be dead by now."""
    _change(connection, lease, status="queued", progress=0.0, attempts=lease.attempts - 1)


def retry(connection: Connection, lease: Lease, most_attempts: int) -> None:
    """For a job whose process or trainer died."""
    if lease.attempts < most_attempts:
        _change(connection, lease, status="queued", progress=0.0)
        return
    detail = (
        f"The process that ran this job died on each of {lease.attempts} tries. Its input may be the cause."
    )
    fail(connection, lease, invalid("job_crashed", detail))


def _change(connection: Connection, lease: Lease, **values: Any) -> bool:
    held = update(jobs).where(
        jobs.c.id == lease.id, jobs.c.status == "running", jobs.c.attempts == lease.attempts
    )
    return connection.execute(held.values(**values)).rowcount == 1
