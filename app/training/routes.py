"""Starting a training job or an evaluation."""

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool

from app.core.dependencies import Config, Db
from app.jobs.queue import Order
from app.jobs.schemas import Job
from app.jobs.submitting import ENDED, Submit
from app.keys.access import may
from app.training.planning.evaluation import plan_evaluation
from app.training.planning.training import plan_training, resolve
from app.training.schemas import EvaluationRequest, TrainingRequest

router = APIRouter(prefix="/v1", tags=["training"])


@router.post("/jobs", status_code=202, responses=ENDED, dependencies=[may("train")])
async def train_model(request: TrainingRequest, database: Db, settings: Config, submit: Submit) -> Job:
    """Check a request against the dataset's columns, and queue it. A job that succeeds names its `model`."""

    def order() -> Order:
        with database.read() as connection:
            plan = plan_training(connection, settings, resolve(connection, request))
        uses = [dataset.id for dataset in (plan.dataset, plan.test_dataset) if dataset]
        return Order("train", plan.request.model_dump(exclude_none=True), uses)

    return await submit(await run_in_threadpool(order))


@router.post("/models/{id}/evaluate", status_code=202, responses=ENDED, dependencies=[may("evaluate")])
async def evaluate_model(id: str, request: EvaluationRequest, database: Db, submit: Submit) -> Job:
    """Score labelled rows. The job's result has `metrics`, `warnings` and, if asked for, `by`."""

    def order() -> Order:
        with database.read() as connection:
            plan_evaluation(connection, id, request)
        return Order(
            "evaluate", {"model": id, **request.model_dump(exclude_none=True)}, [id, request.dataset]
        )

    return await submit(await run_in_threadpool(order))
