"""These routes, under /v1/models, read and delete stored models."""

import shutil
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from app.core import files
from app.core.dependencies import Config, Db, Pager, Reports
from app.core.schemas import Page
from app.keys.access import may
from app.registry import charts, store
from app.registry.describing import describe
from app.registry.schemas import (
    Boundary,
    Calibration,
    Curve,
    Effects,
    ModelDocument,
    ModelSummary,
    Residuals,
    Subset,
)

router = APIRouter(prefix="/v1/models", tags=["models"])


async def _folder(id: str, settings: Config) -> Path:
    return files.folder(settings, "models", id)


Folder = Annotated[Path, Depends(_folder)]
On = Annotated[Subset | None, Query(description="Whose scores. Default: `cv`, the out-of-fold ones.")]
Versus = Annotated[str | None, Query(max_length=2000, description="A class or label, against the rest.")]
Points = Annotated[int, Query(ge=2, le=10_000, description="The most points to give.")]


@router.get("", response_model=Page[ModelSummary], dependencies=[may("read")])
async def list_models(reports: Reports, paging: Pager) -> Response:
    """List the models, newest first."""
    return await reports.respond(store.page, paging)


@router.get("/{id}", response_model=ModelDocument, dependencies=[may("read")])
async def get_model(id: str, reports: Reports, settings: Config) -> Response:
    """Get a model's inputs, coefficients, metrics and warnings."""
    return await reports.respond(describe, settings, id)


@router.delete("/{id}", status_code=204, dependencies=[may("train")])
def delete_model(id: str, database: Db, folder: Folder) -> None:
    """Delete a model, unless a deployment serves it or can roll back to it, or a job needs it (409)."""
    with database.write() as connection:
        store.remove(connection, id)
    shutil.rmtree(folder, ignore_errors=True)


@router.get("/{id}/effects", response_model=Effects, dependencies=[may("read")])
async def get_effects(
    id: str,
    reports: Reports,
    input: Annotated[list[str], Query(max_length=2, description="An input. Give two for a pair.")],
) -> Response:
    """Show an input's contribution over its range or levels, and how many training rows lie there."""
    return await reports.respond(charts.effects_of, id, input)


@router.get("/{id}/curve", response_model=Curve, dependencies=[may("read")])
async def get_curve(
    reports: Reports, folder: Folder, on: On = None, label: Versus = None, points: Points = 500
) -> Response:
    """Show what each threshold would do. Without `label`, a softmax's threshold is on its confidence."""
    return await reports.respond(charts.curve, folder, on, label, points)


@router.get("/{id}/calibration", response_model=Calibration, dependencies=[may("read")])
async def get_calibration(
    reports: Reports,
    folder: Folder,
    on: On = None,
    label: Versus = None,
    bins: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Response:
    """Compare how often outcomes happened with the probabilities that they were given."""
    return await reports.respond(charts.calibration, folder, on, label, bins)


@router.get("/{id}/residuals", response_model=Residuals, dependencies=[may("read")])
async def get_residuals(reports: Reports, folder: Folder, on: On = None, points: Points = 1000) -> Response:
    """Get a regression's errors, for all its rows or a random sample."""
    return await reports.respond(charts.residuals, folder, on, points)


@router.get("/{id}/boundary", response_model=Boundary, dependencies=[may("read")])
async def get_boundary(reports: Reports, folder: Folder) -> Response:
    """Show what a model of exactly two numbers predicts across their range."""
    return await reports.respond(charts.boundary, folder)
