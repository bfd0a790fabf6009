"""The routes that start a batch job and fetch its result. The job itself is in `batch`."""

from typing import Literal, TypeAlias

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import FileResponse

from app.core import files
from app.core.database import Database
from app.core.dependencies import Config, Db
from app.core.errors import Problem, invalid
from app.datasets import store as datasets
from app.datasets.schemas import ColumnProfile
from app.deployments import store
from app.deployments.schemas import BatchRequest
from app.jobs.queue import Order
from app.jobs.schemas import Job
from app.jobs.waiting import ENDED, Submit, look_up
from app.keys.access import may
from app.registry import store as registry
from app.training.columns import Columns
from models.inputs import Input

Format: TypeAlias = Literal["csv", "parquet"]

_MEDIA: dict[Format, str] = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}

router = APIRouter(prefix="/v1")


@router.post("/deployments/{name}/batches", status_code=202, responses=ENDED, dependencies=[may("operate")])
async def start_batch(name: str, request: BatchRequest, database: Db, submit: Submit) -> Job:
    """Score every row of a dataset under the revision that is current now."""
    return await submit(await run_in_threadpool(_order, database, name, request.dataset))


@router.get(
    "/jobs/{id}/result",
    dependencies=[may("read")],
    response_class=FileResponse,
    responses={200: {"content": {media: {} for media in _MEDIA.values()}}},
)
def get_result(id: str, database: Db, settings: Config, format: Format = "csv") -> FileResponse:
    """A batch's rows in order, with `prediction`, the probabilities, and `error` where there is none."""
    job = look_up(database, id)
    if job.type != "batch":
        raise Problem(
            404, "result_not_found", f"{id} is a {job.type} job, and only a batch has rows to fetch."
        )
    if job.status != "succeeded":
        raise Problem(409, "no_result", f"{id} has no result, as its status is {job.status}.")
    path = files.folder(settings, "jobs", id) / result_name(format)
    return FileResponse(path, media_type=_MEDIA[format], filename=f"{id}.{format}")


def result_name(format: Format) -> str:
    return f"result.{format}"


def _order(database: Database, name: str, dataset_id: str) -> Order:
    with database.read() as connection:
        now = store.current(connection, name)
        inputs = registry.load(connection, now.model).encoder.inputs
        columns = Columns(datasets.get(connection, dataset_id))
    for input in inputs:
        _require_same_meaning(columns.find(input.name, "dataset"), input)
    request = {"deployment": name, "deployment_id": now.id, "revision": now.revision, "dataset": dataset_id}
    return Order("batch", request, uses=(dataset_id, now.model))


def _require_same_meaning(column: ColumnProfile, input: Input) -> None:
    """A bad cell spoils only its row. These would be stored as numbers, and give every row a wrong answer."""
    unit = column.spelling.unit
    if column.type == "datetime" and input.type == "number":
        raise invalid("not_a_number", f"{column.name!r} holds dates, and the model takes a number there.")
    if (
        column.type == "number"
        and unit
        and unit != input.spelling.unit
        and (input.spelling.unit or unit == "%")
    ):
        trained = f"in {input.spelling.unit}" if input.spelling.unit else "without a unit"
        detail = (
            f"{column.name!r} is in {unit} here, and was {trained} in training. Write it as it was there."
        )
        raise invalid("unit_mismatch", detail)
