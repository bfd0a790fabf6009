"""/v1/jobs, whatever their type. The subject that knows a type has the route that starts it."""

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app.core.dependencies import Db, Pager
from app.core.schemas import Page, Words
from app.core.tables import jobs
from app.jobs import queue
from app.jobs.schemas import Job, Status
from app.jobs.waiting import Wait, look_up, wait_for
from app.keys.access import Who, may

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("", dependencies=[may("read")])
def list_jobs(
    database: Db, paging: Pager, status: Status | None = None, type: Words | None = None
) -> Page[Job]:
    """Jobs, newest first. Those that read uploads are listed only by `type=upload`."""
    query = select(jobs).where(jobs.c.type == type if type else jobs.c.lane != "upload")
    if status:
        query = query.where(jobs.c.status == status)
    with database.read() as connection:
        return paging.fetch(connection, query, jobs.c.id, queue.as_job)


@router.get("/{id}", dependencies=[may("read")])
async def get_job(id: str, request: Request, database: Db, wait: Wait = 0) -> Job:
    """A job's status and progress, and its result once it has one."""
    return await wait_for(request, await run_in_threadpool(look_up, database, id), wait)


@router.post("/{id}/cancel", dependencies=[may("evaluate")])
def cancel_job(id: str, database: Db, caller: Who) -> Job:
    """Stop a job. A key with the role operate may stop only its own."""
    with database.write() as connection:
        return queue.cancel(connection, caller, id)
