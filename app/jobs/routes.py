"""These routes list, read and cancel jobs of any type. Each type is started by a route in its own package."""

from fastapi import APIRouter, Request, Response

from app.core.dependencies import Pager, Reports, Urgent
from app.core.schemas import Page, Words
from app.jobs import queue
from app.jobs.schemas import Job, Status
from app.jobs.waiting import Wait, wait_for
from app.keys.access import Who, may

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


@router.get("", response_model=Page[Job], dependencies=[may("read")])
async def list_jobs(
    reports: Reports, paging: Pager, status: Status | None = None, type: Words | None = None
) -> Response:
    """List jobs, newest first. Jobs that read uploads and imports are listed only by their `type`."""
    return await reports.respond(queue.page, paging, status, type)


@router.get("/{id}", response_model=Job, dependencies=[may("read")])
async def get_job(id: str, request: Request, reports: Reports, wait: Wait = 0) -> Response:
    """Get a job's status and progress, and its result once it has one."""
    await wait_for(request, id, wait)
    return await reports.respond(queue.get, id)


@router.post("/{id}/cancel", response_model=Job, dependencies=[may("evaluate")])
async def cancel_job(id: str, urgent: Urgent, reports: Reports, caller: Who) -> Response:
    """Stop a job. Stopping another key's job needs the role train, and its batch the role admin."""
    await urgent.write(lambda connection: queue.cancel(connection, caller, id))
    return await reports.respond(queue.get, id)
