"""Models in the database, as plain JSON: never a pickle."""

import time
from typing import Any, get_args

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Insert, Text, cast, delete, insert, or_, select

from app.core import changes
from app.core.errors import Problem, not_found
from app.core.tables import deployments, models, revisions
from app.jobs import queue
from app.registry.coefficients import coefficients
from app.registry.schemas import FitDocument, Headline, ModelSummary, Report, Scaling, Shape, Subset
from models.model import Model

FORMAT = 1

_PARAMETERS = TypeAdapter(Model)


def insertion(
    id: str, model: Model, created_by: str, name: str | None = None, report: Report | None = None
) -> Insert:
    """The statement that stores a model. One that was not trained here may come without a report."""
    report = report or Report(coefficients=coefficients(model), fit=FitDocument(converged=model.converged))
    listed = ModelSummary(
        id=id,
        name=name,
        kind=model.kind,
        target=model.target,
        classes=model.classes or None,
        link=model.link if model.kind in ("logistic", "multilabel") else None,
        dataset=report.request.get("dataset"),
        score=_headline(model, report),
        converged=model.converged,
        created_by=created_by,
        created_at=time.time(),
    )
    return insert(models).values(
        id=id,
        format=FORMAT,
        summary=listed.model_dump(mode="json"),
        parameters=_PARAMETERS.dump_python(model, mode="json"),
        report=report.model_dump(mode="json"),
    )


def load(connection: Connection, id: str) -> Model:
    return _PARAMETERS.validate_python(_read(connection, id, models.c.parameters))


def describe(connection: Connection, id: str) -> str:
    """A `ModelDocument` as JSON. The report was checked on its way in, and is too long to check again."""
    model = load(connection, id)
    scaler = map(Scaling, model.encoder.names, model.scaler.mean, model.scaler.scale)
    shape = Shape(inputs=model.encoder.inputs, scaler=list(scaler)).model_dump_json()
    head = _read(connection, id, cast(models.c.summary, Text))
    report = _read(connection, id, cast(models.c.report, Text))
    return "{" + ",".join(part[1:-1] for part in (head, shape, report)) + "}"


def summary(connection: Connection, id: str) -> ModelSummary:
    return ModelSummary(**_read(connection, id, models.c.summary))


def request_of(connection: Connection, id: str) -> dict[str, Any]:
    """The request that trained a model; empty for one that was imported."""
    return dict(_read(connection, id, models.c.report)["request"])


def remove(connection: Connection, id: str) -> None:
    """Refuses while anything might still need the model."""
    refers = or_(revisions.c.model_id == id, revisions.c.shadow_id == id)
    users = select(deployments.c.name).join(revisions).where(refers).distinct().order_by(deployments.c.name)
    if names := connection.scalars(users.limit(10)).all():
        detail = (
            f"These deployments serve {id} or can roll back to it: {', '.join(names)}. Delete them first."
        )
        raise Problem(409, "in_use", detail)
    queue.require_unused(connection, id)
    if not connection.execute(delete(models).where(models.c.id == id)).rowcount:
        raise not_found("model", id)
    changes.announce(connection, "model", id)


def _read(connection: Connection, id: str, column: ColumnElement[Any]) -> Any:
    value = connection.scalar(select(column).where(models.c.id == id))
    if value is None:
        raise not_found("model", id)
    return value


def _headline(model: Model, report: Report) -> Headline | None:
    metric = {"logistic": "roc_auc", "softmax": "accuracy", "multilabel": "f1"}.get(model.kind, "r2")
    for rows in reversed(get_args(Subset)):
        if metrics := getattr(report.metrics, rows):
            return Headline(metric=metric, on=rows, value=getattr(metrics, metric))
    return None
