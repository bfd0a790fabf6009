"""These routes show what a deployment has answered, and take in what came of it."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, Query, Request, Response

from app.core.database import Database
from app.core.dependencies import Db, Reports
from app.deployments import store, views
from app.keys.access import may
from app.monitoring import outcome_log
from app.monitoring.intake import store_feedback
from app.monitoring.labels import read_labels
from app.monitoring.recorder import Recorder
from app.monitoring.schemas import Feedback, FeedbackReceipt, LoggedPrediction, Traffic, Window

router = APIRouter(prefix="/v1/deployments/{name}")

_FEEDBACK_THREADS = CapacityLimiter(2)
"""Writers take turns, so more threads would only contend with predictions for the interpreter."""


async def _catch_up(name: str, request: Request, database: Db) -> None:
    """Whoever has just predicted on this connection finds those rows written."""
    recorder: Recorder = request.app.state.recorder
    if recorder.has_unwritten:
        await recorder.catch_up(await to_thread.run_sync(_id_of, database, name))


@router.get("/traffic", response_model=Traffic, dependencies=[may("read"), Depends(_catch_up)])
async def get_traffic(name: str, reports: Reports, window: Annotated[Window, Query()]) -> Response:
    """Volume, scores, drift, shadow agreement and feedback; by default, for all the traffic that is kept."""
    return await reports.respond(views.traffic, name, window)


@router.post("/feedback", dependencies=[may("predict")])
async def send_feedback(name: str, feedback: Feedback, request: Request, database: Db) -> FeedbackReceipt:
    """Report true outcomes. They are on disk when this answers. A second label corrects the first."""
    deployment_id, unmatched = await to_thread.run_sync(
        _store, database, name, feedback, limiter=_FEEDBACK_THREADS
    )
    if unmatched:
        await request.app.state.recorder.catch_up(deployment_id)
        unmatched = await to_thread.run_sync(
            _unmatched, database, deployment_id, feedback, limiter=_FEEDBACK_THREADS
        )
    return FeedbackReceipt(matched=len(feedback.ids) - unmatched, unmatched=unmatched)


@router.get(
    "/predictions/{id:path}", response_model=LoggedPrediction, dependencies=[may("read"), Depends(_catch_up)]
)
async def get_prediction(name: str, id: str, reports: Reports) -> Response:
    """What was last answered for the row with this id, when, and under which revision."""
    return await reports.respond(views.prediction, name, id)


def _id_of(database: Database, name: str) -> str:
    with database.read() as connection:
        return store.current(connection, name).id


def _store(database: Database, name: str, feedback: Feedback) -> tuple[str, int]:
    """The result is the deployment's id, and the number of ids that have no prediction yet."""
    with database.read() as connection:
        now = store.current(connection, name)
    labels = read_labels(now.serving.policy, feedback.labels)
    store_feedback(database, now.id, dict(zip(map(str, feedback.ids), labels, strict=True)))
    return now.id, _unmatched(database, now.id, feedback)


def _unmatched(database: Database, deployment_id: str, feedback: Feedback) -> int:
    with database.read() as connection:
        return outcome_log.unmatched(connection, deployment_id, list(map(str, feedback.ids)))
