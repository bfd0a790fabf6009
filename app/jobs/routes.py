"""/v1/jobs, whatever their type. The subject that knows a type has the route that starts it."""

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
    """Jobs, newest first. Those that read uploads and imports are listed only by their `type`."""
    return await reports.respond(queue.page, paging, status, type)


@router.get("/{id}", response_model=Job, dependencies=[may("read")])
async def get_job(id: str, request: Request, reports: Reports, wait: Wait = 0) -> Response:
    """A job's status and progress, and its result once it has one."""
    await wait_for(request, id, wait)
    return await reports.respond(queue.get, id)


@router.post("/{id}/cancel", response_model=Job, dependencies=[may("evaluate")])
async def cancel_job(id: str, urgent: Urgent, reports: Reports, caller: Who) -> Response:
    """Stop a job. Another key's job takes the role train to stop, and another key's batch the role admin."""
    await urgent.write(lambda connection: queue.cancel(connection, caller, id))
    return await reports.respond(queue.get, id)
