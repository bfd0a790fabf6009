"""These functions give the answers of the routes that only read. They run in the reporter."""

from typing import Any

import orjson
from sqlalchemy import Connection, Row

from app.core.errors import Problem
from app.core.schemas import Page, Paging
from app.core.tables import deployments, revisions
from app.deployments import store
from app.deployments.schemas import Deployment, Revision
from app.deployments.state import StoredRevision
from app.monitoring import prediction_log
from app.monitoring.attention import last_day
from app.monitoring.report import report_traffic
from app.monitoring.schemas import LoggedPrediction, Recent, Traffic, Window


def page(connection: Connection, paging: Paging) -> Page[Deployment]:
    found = paging.fetch(connection, store.CURRENT, deployments.c.id, store.as_stored_revision)
    days = last_day(connection, {now.id: now.serving.model for now in found.items})
    return Page(items=[now.describe(recent=days[now.id]) for now in found.items], next=found.next)


def current(connection: Connection, name: str) -> tuple[StoredRevision, Recent]:
    now = store.current(connection, name)
    return now, last_day(connection, {now.id: now.serving.model})[now.id]


def history(connection: Connection, name: str, paging: Paging) -> Page[Revision]:
    query = store.HISTORY.where(deployments.c.id == store.current(connection, name).id)
    return paging.fetch(connection, query, revisions.c.revision, _as_revision)


def traffic(connection: Connection, name: str, window: Window) -> Traffic:
    now = store.current(connection, name)
    return report_traffic(connection, now.id, now.serving.model, window)


def prediction(connection: Connection, name: str, id: str) -> LoggedPrediction:
    now = store.current(connection, name)
    if (row := prediction_log.latest(connection, now.id, id)) is None:
        detail = (
            f"{name!r} has logged no prediction with the id {id!r}. A new one can take seconds to appear."
        )
        raise Problem(404, "prediction_not_found", detail)
    return _as_answered(row, store.earlier(connection, now, row.revision))


def _as_revision(row: Row[*tuple[Any, ...]]) -> Revision:
    stored = store.as_stored_revision(row)
    return Revision.model_validate(vars(stored) | stored.shown())


def _as_answered(row: Row[*tuple[Any, ...]], then: StoredRevision) -> LoggedPrediction:
    policy = then.serving.policy
    predicted = prediction_log.as_table(row.predicted, 1)[0].tolist()
    answers = policy.name(prediction_log.as_verdicts(policy, row.verdict, 1)) if policy else predicted
    return LoggedPrediction(
        id=row.id,
        prediction=answers[0],
        probabilities=predicted if policy else None,
        classes=policy and policy.classes,
        threshold=policy and policy.shown_threshold,
        revision=then.revision,
        model=then.serving.model,
        predicted_at=row.predicted_at,
        label=orjson.loads(row.label or "null"),
    )
