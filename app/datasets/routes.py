"""/v1/datasets"""

import math
import shutil
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy import select

from app.core import files
from app.core.dependencies import Config, Db, Pager
from app.core.errors import Problem, invalid, unavailable
from app.core.schemas import Page
from app.core.tables import datasets
from app.core.validation import validate
from app.datasets import store
from app.datasets.receiving import receive
from app.datasets.schemas import Dataset, Preview, ReadOptions
from app.jobs import queue
from app.jobs.schemas import Job
from app.jobs.submitting import enqueue
from app.jobs.waiting import wait_for
from app.jobs.workspace import workspace
from app.keys.access import Who, may

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": "age,plan,churn\n41,basic,no\n29,plus,yes\n"},
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
    },
}


@router.post("", status_code=201, dependencies=[may("train")], openapi_extra={"requestBody": _BODY})
async def upload_dataset(
    options: Annotated[ReadOptions, Query()],
    request: Request,
    response: Response,
    database: Db,
    settings: Config,
    caller: Who,
) -> Dataset:
    """Store a table: delimited text, JSON records, JSON Lines, Parquet or xlsx, gzipped or not."""

    def conclude(job: Job) -> Dataset:
        if not job.finished:
            with database.write() as connection:
                job = queue.cancel(connection, caller, job.id)
        return get_dataset(_dataset_id(job), database)

    with workspace(settings) as folder:
        path = folder / "upload"
        try:
            options = _with_fields(options, await receive(request, path))
            asked = {
                "file": f"{folder.name}/{path.name}",
                "bytes": path.stat().st_size,
                "options": options.model_dump(),
            }
            order = queue.Order("upload", asked, lane="upload")
            job = await run_in_threadpool(enqueue, database, settings, caller, order)
            dataset = await run_in_threadpool(conclude, await wait_for(request, job, math.inf))
        finally:
            await run_in_threadpool(path.unlink, missing_ok=True)  # Which takes a while for gigabytes.
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset


def _with_fields(options: ReadOptions, fields: dict[str, list[str]]) -> ReadOptions:
    given: dict[str, Any] = {
        name: values if name in ("na", "names") else values[-1] for name, values in fields.items()
    }
    return validate(ReadOptions, options.model_dump() | given)


def _dataset_id(job: Job) -> str:
    if job.status == "cancelled":
        raise unavailable("upload_interrupted", "The upload was stopped before it was read. Send it again.")
    if job.error is None:
        return str(job.model_dump()["dataset"])
    if job.error.code == "job_crashed":
        detail = (
            "The file made its reader crash. If it is a workbook, look for stray cells far from the table."
        )
        raise invalid("unreadable_file", detail)
    raise Problem(job.error.status, job.error.code, job.error.detail)


@router.get("", dependencies=[may("read")])
def list_datasets(database: Db, paging: Pager) -> Page[Dataset]:
    """Datasets, newest first."""
    query = select(datasets.c.id, datasets.c.document)
    with database.read() as connection:
        return paging.fetch(connection, query, datasets.c.id, lambda row: Dataset(**row.document))


@router.get("/{id}", dependencies=[may("read")])
def get_dataset(id: str, database: Db) -> Dataset:
    """How a file was read, and a profile of each column."""
    with database.read() as connection:
        return store.get(connection, id)


@router.get("/{id}/rows", dependencies=[may("read")])
def preview_dataset(id: str, database: Db, limit: Annotated[int, Query(ge=1, le=100)] = 20) -> Preview:
    """The first rows, as they were read. Fewer are kept of a very wide table."""
    with database.read() as connection:
        preview = store.preview(connection, id)
    return Preview(columns=preview.columns, rows=preview.rows[:limit])


@router.delete("/{id}", status_code=204, dependencies=[may("train")])
def delete_dataset(id: str, database: Db, settings: Config) -> None:
    """Models that were trained on it stay. A 409 while an unfinished job needs it."""
    with database.write() as connection:
        store.remove(connection, id)
    shutil.rmtree(files.folder(settings, "datasets", id), ignore_errors=True)
