"""These routes start and list batch jobs, and fetch or delete a result."""

import shutil
from pathlib import Path
from typing import Literal, TypeAlias

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import ConfigDict
from sqlalchemy import Connection, select

from app.core import files
from app.core.database import Database
from app.core.dependencies import Config, Db, Pager, Reports
from app.core.errors import Problem
from app.core.schemas import Body, Page, Paging, Words
from app.core.settings import Settings
from app.core.tables import jobs
from app.datasets import store as datasets
from app.deployments import store
from app.jobs import queue
from app.jobs.queue import Order, as_job
from app.jobs.schemas import Job
from app.jobs.submitting import ENDED, Submit
from app.keys.access import may
from app.registry import store as registry
from app.training.planning.columns import Columns, require_same_meaning

Format: TypeAlias = Literal["csv", "parquet"]

_MEDIA: dict[Format, str] = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


class BatchRequest(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"dataset": "ds_6654f1c2a9b3e0d41c7aa"}]})

    dataset: Words


router = APIRouter(prefix="/v1", tags=["deployments"])


@router.post(
    "/deployments/{name}/batches",
    status_code=202,
    response_model=Job,
    responses=ENDED,
    dependencies=[may("operate")],
)
async def start_batch(name: str, request: BatchRequest, reports: Reports, submit: Submit) -> Response:
    """Score every row of a dataset under the revision that is current now."""
    return await submit(await reports.call(_order, name, request.dataset))


@router.get("/deployments/{name}/batches", response_model=Page[Job], dependencies=[may("read")])
async def list_batches(name: str, reports: Reports, paging: Pager) -> Response:
    """List the deployment's batch jobs, newest first."""
    return await reports.respond(_page, name, paging)


@router.get(
    "/jobs/{id}/result",
    dependencies=[may("read")],
    response_class=FileResponse,
    responses={200: {"content": {media: {} for media in _MEDIA.values()}}},
)
def get_result(id: str, database: Db, settings: Config, format: Format = "csv") -> FileResponse:
    """Get a batch's rows in order, each with `prediction` and the probabilities, or else an `error`."""
    path = _result_folder(database, settings, id) / result_name(format)
    try:
        found = path.stat()
    except FileNotFoundError:
        raise _deleted(id) from None
    return FileResponse(path, media_type=_MEDIA[format], filename=f"{id}.{format}", stat_result=found)


@router.delete("/jobs/{id}/result", status_code=204, dependencies=[may("operate")])
def delete_result(id: str, database: Db, settings: Config) -> None:
    """Delete a batch's result in both formats, to free its disk space. The job stays."""
    try:
        shutil.rmtree(_result_folder(database, settings, id))
    except FileNotFoundError:
        raise _deleted(id) from None


def _result_folder(database: Database, settings: Settings, id: str) -> Path:
    with database.read() as connection:
        job = queue.get(connection, id)
    if job.type != "batch":
        raise Problem(
            404, "result_not_found", f"{id} is a {job.type} job, and only a batch has rows to fetch."
        )
    if job.status != "succeeded":
        raise Problem(409, "no_result", f"{id} has no result, as its status is {job.status}.")
    return files.folder(settings, "jobs", job.id)


def _deleted(id: str) -> Problem:
    return Problem(404, "result_not_found", f"The result of {id} has been deleted. Run the batch again.")


def result_name(format: Format) -> str:
    return f"result.{format}"


def _page(connection: Connection, name: str, paging: Paging) -> Page[Job]:
    of_deployment = jobs.c.request["deployment_id"].as_string() == store.current(connection, name).id
    return paging.fetch(
        connection, select(jobs).where(jobs.c.type == "batch", of_deployment), jobs.c.id, as_job
    )


def _order(connection: Connection, name: str, dataset_id: str) -> Order:
    current = store.current(connection, name)
    inputs = registry.load(connection, current.serving.model).encoder.inputs
    columns = Columns(datasets.get(connection, dataset_id))
    for input in inputs:
        require_same_meaning(columns.find(input.name, "dataset"), input)
    pinned = {"deployment_id": current.id, "revision": current.revision}
    return Order(
        "batch",
        {"deployment": name, "dataset": dataset_id},
        (dataset_id, current.serving.model),
        pinned=pinned,
    )
