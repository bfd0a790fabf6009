"""These routes start a training job or an evaluation."""

from fastapi import APIRouter, Response
from sqlalchemy import Connection

from app.core.dependencies import Config, Reports
from app.core.settings import Settings
from app.jobs.queue import Order
from app.jobs.schemas import Job
from app.jobs.submitting import ENDED, Submit
from app.keys.access import may
from app.training.planning.evaluation import plan_evaluation
from app.training.planning.training import plan_training, refit_request, resolve
from app.training.schemas import EvaluationRequest, TrainingRequest
from models.errors import Refusal

router = APIRouter(prefix="/v1", tags=["training"])


@router.post("/jobs", status_code=202, response_model=Job, responses=ENDED, dependencies=[may("train")])
async def train_model(
    request: TrainingRequest, reports: Reports, settings: Config, submit: Submit
) -> Response:
    """Check a request against the dataset's columns, and queue it. A job that succeeds names its `model`."""
    return await submit(await reports.call(_training_order, settings, request))


@router.post(
    "/models/{id}/evaluate",
    status_code=202,
    response_model=Job,
    responses=ENDED,
    dependencies=[may("evaluate")],
)
async def evaluate_model(id: str, request: EvaluationRequest, reports: Reports, submit: Submit) -> Response:
    """Score labelled rows. The job's result has `metrics`, `warnings` and, if asked for, `by`."""
    return await submit(await reports.call(_evaluation_order, id, request))


def _training_order(connection: Connection, settings: Settings, request: TrainingRequest) -> Order:
    plan = plan_training(connection, settings, resolve(connection, request))
    if plan.request.refit and plan.test_dataset:
        try:
            plan_training(connection, settings, refit_request(plan, strength=1.0))
        except Refusal as refusal:
            refusal.detail = f"`refit` reads the `test_dataset` as more training rows. {refusal.detail}"
            raise
    uses = [*plan.request.dataset_ids, *([plan.test_dataset.id] if plan.test_dataset else [])]
    return Order("train", plan.request.model_dump(exclude_none=True), uses)


def _evaluation_order(connection: Connection, id: str, request: EvaluationRequest) -> Order:
    plan_evaluation(connection, id, request)
    return Order("evaluate", {"model": id, **request.model_dump(exclude_none=True)}, [id, request.dataset])
