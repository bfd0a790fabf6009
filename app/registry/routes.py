"""/v1/models: reading and deleting stored models."""

import shutil
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from sqlalchemy import select

from app.core import files
from app.core.dependencies import Config, Db, Pager
from app.core.errors import invalid
from app.core.schemas import Page
from app.core.tables import models
from app.keys.access import may
from app.registry import charts, store
from app.registry.schemas import Boundary, Calibration, Curve, ModelDocument, ModelSummary, Residuals, Subset
from models import curves

router = APIRouter(prefix="/v1/models", tags=["models"])


def _summary(id: str, database: Db) -> ModelSummary:
    with database.read() as connection:
        return store.summary(connection, id)


async def _folder(id: str, settings: Config) -> Path:
    return files.folder(settings, "models", id)


Summary = Annotated[ModelSummary, Depends(_summary)]
Folder = Annotated[Path, Depends(_folder)]
On = Annotated[Subset | None, Query(description="Whose scores. Default: `cv`, the out-of-fold ones.")]
Versus = Annotated[str | None, Query(max_length=2000, description="A class or label, against the rest.")]
Points = Annotated[int, Query(ge=2, le=10_000, description="The most points to give.")]


@router.get("", dependencies=[may("read")])
def list_models(database: Db, paging: Pager) -> Page[ModelSummary]:
    """Models, newest first."""
    query = select(models.c.id, models.c.summary)
    with database.read() as connection:
        return paging.fetch(connection, query, models.c.id, lambda row: ModelSummary(**row.summary))


@router.get("/{id}", response_model=ModelDocument, dependencies=[may("read")])
def get_model(id: str, database: Db) -> Response:
    """A model's inputs, coefficients, metrics and warnings."""
    with database.read() as connection:
        return Response(store.describe(connection, id), media_type="application/json")


@router.delete("/{id}", status_code=204, dependencies=[may("train")])
def delete_model(id: str, database: Db, folder: Folder) -> None:
    """Refused with 409 while a deployment serves the model or can roll back to it, or a job needs it."""
    with database.write() as connection:
        store.remove(connection, id)
    shutil.rmtree(folder, ignore_errors=True)


@router.get("/{id}/curve", dependencies=[may("read")])
def get_curve(
    model: Summary, folder: Folder, on: On = None, label: Versus = None, points: Points = 500
) -> Curve:
    """What each threshold would do. Without `label`, a softmax's is about answering at that confidence."""
    rows, found = charts.stored_scores(folder, on)
    named, events = charts.events(model, found, label)
    return Curve(on=rows, label=named, points=curves.curve(events, points))


@router.get("/{id}/calibration", dependencies=[may("read")])
def get_calibration(
    model: Summary,
    folder: Folder,
    on: On = None,
    label: Versus = None,
    bins: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Calibration:
    """How often things happened, beside the probability that they were given."""
    rows, found = charts.stored_scores(folder, on)
    named, events = charts.events(model, found, label)
    return Calibration(on=rows, label=named, bins=curves.calibration(events, bins))


@router.get("/{id}/residuals", dependencies=[may("read")])
def get_residuals(model: Summary, folder: Folder, on: On = None, points: Points = 1000) -> Residuals:
    """A regression's errors, for all its rows or a random few."""
    if model.classes:
        raise invalid("not_a_regression", "A classifier has no residuals. See its calibration.")
    rows, found = charts.stored_scores(folder, on)
    return Residuals(on=rows, rows=len(found.actual), points=curves.residuals(found, points))


@router.get("/{id}/boundary", dependencies=[may("read")])
def get_boundary(id: str, database: Db, folder: Folder) -> Boundary:
    """What a model of exactly two numbers predicts across their range."""
    with database.read() as connection:
        model = store.load(connection, id)
    return charts.boundary(model, folder)
