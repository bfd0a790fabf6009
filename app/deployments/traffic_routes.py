"""The routes for what a deployment has answered, and for what came of it."""

from typing import Annotated, Any

import orjson
from fastapi import APIRouter, Depends, Query, Request
from sqlalchemy import Row

from app.core.dependencies import Db
from app.core.errors import Problem
from app.deployments import store
from app.deployments.state import StoredRevision
from app.keys.access import may
from app.monitoring import outcome_log, prediction_log
from app.monitoring.labels import read_labels
from app.monitoring.report import report_traffic
from app.monitoring.schemas import Feedback, FeedbackReceipt, LoggedPrediction, Traffic, Window
from app.registry import store as registry

router = APIRouter(prefix="/v1/deployments/{name}")


def _catch_up(request: Request) -> None:
    """Whoever has just predicted on this connection finds those rows written."""
    request.app.state.recorder.catch_up()


@router.get("/traffic", dependencies=[may("read"), Depends(_catch_up)])
def get_traffic(name: str, database: Db, window: Annotated[Window, Query()]) -> Traffic:
    """Volume, scores, drift, shadow agreement and feedback; by default, for all the traffic that is kept."""
    with database.read() as connection:
        now = store.current(connection, name)
        return report_traffic(connection, now.id, now.model, window)


@router.post("/feedback", dependencies=[may("predict")])
def send_feedback(name: str, feedback: Feedback, request: Request, database: Db) -> FeedbackReceipt:
    """Report true outcomes. They are on disk when this answers. A second label corrects the first."""
    with database.read() as connection:
        now = store.current(connection, name)
        model = registry.load(connection, now.model)
    ids = list(map(str, feedback.ids))
    outcome_log.add(database, now.id, dict(zip(ids, read_labels(model, feedback.labels), strict=True)))
    if unmatched := outcome_log.unmatched(database, now.id, ids):
        _catch_up(request)
        unmatched = outcome_log.unmatched(database, now.id, ids)
    return FeedbackReceipt(matched=len(ids) - unmatched, unmatched=unmatched)


@router.get("/predictions/{id:path}", dependencies=[may("read"), Depends(_catch_up)])
def get_prediction(name: str, id: str, database: Db) -> LoggedPrediction:
    """What was last answered for the row with this id, when, and under which revision."""
    with database.read() as connection:
        now = store.current(connection, name)
        if (row := prediction_log.latest(connection, now.id, id)) is None:
            detail = (
                f"{name!r} has logged no prediction with the id {id!r}. A new one can take seconds to appear."
            )
            raise Problem(404, "prediction_not_found", detail)
        return _as_answered(row, store.earlier(connection, now, row.revision))


def _as_answered(row: Row[*tuple[Any, ...]], then: StoredRevision) -> LoggedPrediction:
    decision, predicted = then.decision, prediction_log.as_table(row.predicted, 1)[0].tolist()
    answers = decision.name(prediction_log.as_verdicts(then.kind, row.verdict, 1)) if decision else predicted
    return LoggedPrediction(
        id=row.id,
        prediction=answers[0],
        probabilities=predicted if decision else None,
        classes=decision.classes if decision else None,
        threshold=then.threshold,
        revision=then.revision,
        model=then.model,
        predicted_at=row.predicted_at,
        label=orjson.loads(row.label or "null"),
    )
