"""The routes for what a deployment has answered, and for what came of it."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Depends, Query, Request

from app.core.dependencies import Db
from app.core.errors import Problem
from app.deployments import store
from app.keys.access import may
from app.monitoring import prediction_log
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
    prediction_log.add_outcomes(
        database, now.id, dict(zip(ids, read_labels(model, feedback.labels), strict=True))
    )
    if unmatched := prediction_log.unmatched(database, now.id, ids):
        _catch_up(request)
        unmatched = prediction_log.unmatched(database, now.id, ids)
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
        then = store.earlier(connection, now, row.revision)
    decision, predicted = then.decision, prediction_log.as_table(row.predicted, 1)[0].tolist()
    return LoggedPrediction(
        id=id,
        prediction=decision.name(prediction_log.as_verdicts(decision.kind, row.verdict, 1))[0]
        if decision
        else predicted[0],
        probabilities=predicted if decision else None,
        classes=decision.classes if decision else None,
        threshold=then.threshold,
        revision=then.revision,
        model=then.model,
        predicted_at=row.predicted_at,
        label=orjson.loads(row.label or "null"),
    )
