"""Models are stored in the database as plain JSON and plain numbers, never as a pickle."""

import time
from pathlib import Path
from typing import Any, Final, TypeAlias, get_args

import numpy as np
import orjson
from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Insert, delete, insert, or_, select

from app.core import changes
from app.core.errors import Problem, not_found
from app.core.schemas import Page, Paging
from app.core.tables import deployments, models, revisions
from app.jobs import queue
from app.registry.schemas import FitDocument, Headline, ModelSummary, Report, Subset
from app.registry.signature import Signature
from models.evaluation.drift import Baseline, TrainingShares
from models.features import AnyFeature
from models.features.products import Product
from models.model import Model

FORMAT: Final = 2
"""Every stored model records its format, so that a release never misreads one from a later release.

Format 2 added gaps, splines, dates, texts and log links. Their defaults read a model of format 1 as it is.
"""
COEFFICIENTS_FILE = "coefficients.json"

ModelRow: TypeAlias = dict[str, Any]

_MOST_COEFFICIENTS_IN_A_ROW = 25_000
"""More coefficients go to a file, because writing them to the database would hold up every other writer."""
_MOST_NAMED_DEPLOYMENTS = 10
"""A refusal names no more deployments than this, to stay readable."""
_FLOAT = "<f8"

_PARAMETERS = TypeAdapter(Model)
_SIGNATURE = TypeAdapter(Signature)
_INPUT: TypeAdapter[AnyFeature] = TypeAdapter(AnyFeature)
_PRODUCT: TypeAdapter[Product] = TypeAdapter(Product)


def trained_row(
    id: str, model: Model, created_by: str, name: str | None, report: Report, folder: Path
) -> ModelRow:
    """`folder` becomes the model's own folder when the job commits."""
    stored = report.model_dump(mode="json")
    if len(report.coefficients) > _MOST_COEFFICIENTS_IN_A_ROW:
        (folder / COEFFICIENTS_FILE).write_bytes(orjson.dumps(stored.pop("coefficients")))
    return _row(id, model, created_by, name, report) | {"report": stored}


def imported_row(id: str, model: Model, created_by: str, name: str | None = None) -> ModelRow:
    report = Report(coefficients=[], fit=FitDocument(converged=model.converged))
    stored = report.model_dump(mode="json", exclude={"coefficients"})
    return _row(id, model, created_by, name, report) | {"report": stored}


def insertion(row: ModelRow) -> Insert:
    return insert(models).values(row)


def load(connection: Connection, id: str) -> Model:
    """Inputs and products are validated one by one, so that other threads can run between them."""
    parameters = _read(connection, id, models.c.parameters)
    encoder = parameters["encoder"]
    encoder["inputs"] = [_INPUT.validate_python(input) for input in encoder["inputs"]]
    encoder["products"] = [_PRODUCT.validate_python(product) for product in encoder["products"]]
    weights = np.frombuffer(_read(connection, id, models.c.weights), _FLOAT)
    parameters["weights"] = weights.reshape(len(parameters["intercept"]), -1)
    return _PARAMETERS.validate_python(parameters)


def signature(connection: Connection, id: str) -> Signature:
    return _SIGNATURE.validate_python(_read(connection, id, models.c.signature))


def training_shares(connection: Connection, id: str) -> TrainingShares:
    """The shares are stored as the number of inputs, each input's number of bins, and each bin's share."""
    numbers = np.frombuffer(_read(connection, id, models.c.baseline), _FLOAT)
    sizes, shares = np.split(numbers[1:], [int(numbers[0])])
    return TrainingShares(sizes.astype(int), shares)


def summary(connection: Connection, id: str) -> ModelSummary:
    return ModelSummary(**_read(connection, id, models.c.summary))


def page(connection: Connection, paging: Paging) -> Page[ModelSummary]:
    query = select(models.c.id, models.c.summary)
    return paging.fetch(connection, query, models.c.id, lambda row: ModelSummary(**row.summary))


def report(connection: Connection, id: str) -> dict[str, Any]:
    """The `Report` comes as plain data. It lacks coefficients if the model was imported or has very many."""
    return dict(_read(connection, id, models.c.report))


def request_of(connection: Connection, id: str) -> dict[str, Any]:
    """The result is the request that trained a model, and is empty for an imported one."""
    return dict(report(connection, id)["request"])


def remove(connection: Connection, id: str) -> None:
    """A model cannot be removed while anything might still need it."""
    refers = or_(revisions.c.model_id == id, revisions.c.shadow_id == id)
    users = select(deployments.c.name).join(revisions).where(refers).distinct().order_by(deployments.c.name)
    if names := connection.scalars(users.limit(_MOST_NAMED_DEPLOYMENTS)).all():
        detail = (
            f"These deployments serve {id} or can roll back to it: {', '.join(names)}. Delete them first."
        )
        raise Problem(409, "in_use", detail)
    queue.require_unused(connection, id)
    if not connection.execute(delete(models).where(models.c.id == id)).rowcount:
        raise not_found("model", id)
    changes.announce(connection, "model", id)


def _row(id: str, model: Model, created_by: str, name: str | None, report: Report) -> ModelRow:
    listed = ModelSummary(
        id=id,
        name=name,
        kind=model.kind,
        target=model.target,
        classes=model.classes or None,
        link=model.link if model.traits.takes_link else None,
        dataset=report.request.get("dataset"),
        score=_headline(model, report),
        converged=model.converged,
        created_by=created_by,
        created_at=time.time(),
    )
    sizes, shares = Baseline(model.encoder.inputs).training_shares
    return {
        "id": id,
        "format": FORMAT,
        "summary": listed.model_dump(mode="json"),
        "signature": _SIGNATURE.dump_python(Signature.of(model), mode="json"),
        "baseline": np.concatenate([[len(sizes)], sizes, shares]).astype(_FLOAT).tobytes(),
        "parameters": _PARAMETERS.dump_python(model, mode="json", exclude={"weights"}),
        "weights": model.weights.astype(_FLOAT).tobytes(),
    }


def _read(connection: Connection, id: str, column: ColumnElement[Any]) -> Any:
    found = connection.execute(select(models.c.format, column).where(models.c.id == id)).first()
    if found is None:
        raise not_found("model", id)
    stored_format, value = found
    if stored_format > FORMAT:
        detail = (
            f"The model {id} is in format {stored_format}, and this release reads up to format {FORMAT}. "
            "Run the release of linserve that stored it, or a later one."
        )
        raise Problem(409, "unknown_model_format", detail)
    return value


def _headline(model: Model, report: Report) -> Headline | None:
    metric = model.traits.headline
    for rows in reversed(get_args(Subset)):
        if metrics := getattr(report.metrics, rows):
            return Headline(metric=metric, on=rows, value=getattr(metrics, metric))
    return None
