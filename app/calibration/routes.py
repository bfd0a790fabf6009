"""This route starts a calibration."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from app.calibration.planning import plan_calibration
from app.calibration.schemas import CalibrationRequest
from app.core.dependencies import Reports
from app.jobs.queue import Order
from app.jobs.schemas import Job
from app.jobs.submitting import ENDED, Submit
from app.keys.access import may

router = APIRouter(prefix="/v1/models", tags=["training"])


@router.post(
    "/{id}/calibrate", status_code=202, response_model=Job, responses=ENDED, dependencies=[may("train")]
)
async def calibrate_model(id: str, request: CalibrationRequest, reports: Reports, submit: Submit) -> Response:
    """Fit a slope and an intercept to a two-class model's score. The job's `model` is a new one."""
    return await submit(await reports.call(_order, id, request))


def _order(connection: Connection, id: str, request: CalibrationRequest) -> Order:
    plan_calibration(connection, id, request)
    uses = [id, request.dataset] if request.dataset else [id]
    return Order("calibrate", {"model": id, **request.model_dump(exclude_none=True)}, uses)
