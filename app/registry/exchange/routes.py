"""These routes import and export models."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Response
from sqlalchemy import Connection

from app.core.dependencies import Config, Reports
from app.core.limits import streamed_body
from app.core.settings import Settings
from app.datasets.receiving import save_body
from app.jobs.handover import Handover
from app.jobs.task import Outcome
from app.keys.access import may
from app.registry import store
from app.registry.describing import describe
from app.registry.exchange.exporters import EXPORTERS
from app.registry.exchange.exporters.base import ExportOptions
from app.registry.exchange.job import read_import
from app.registry.exchange.schemas import Exported
from models.validation import KeyOf

router = APIRouter(prefix="/v1/models", tags=["models"])

Document = Annotated[AsyncIterator[bytes], streamed_body("max_import_bytes", unzip=True)]

_OTHER_FORMATS = {
    exporter.media_type: {"schema": {"type": "string"}}
    for exporter in EXPORTERS.values()
    if exporter.media_type != "application/json"
}


class ExportQuery(ExportOptions):
    """All options but `format` are for SQL."""

    format: Annotated[str, KeyOf(EXPORTERS)] = "json"


@router.post("", include_in_schema=False, dependencies=[may("train")])
async def create_model(body: Document, handover: Handover, reports: Reports, settings: Config) -> Response:
    """The worker only saves the body. `serving.openapi` has the route as clients see it."""
    async with handover.file() as path:
        await save_body(body, path)
        order = await handover.order("import", path)
        if path.stat().st_size > settings.max_body_bytes:
            id = (await handover.run(order))["model"]
        else:
            row = await reports.call(_read_small_import, settings, path, handover.caller.name)
            outcome = Outcome({"model": row["id"]}, [store.insertion(row)])
            id = (await handover.record(order, outcome))["model"]
    response = await reports.after_commit().respond(describe, settings, id, brief=True)
    response.status_code = 201
    return response


@router.get(
    "/{id}/export",
    response_model=Exported,
    responses={200: {"content": _OTHER_FORMATS}},
    dependencies=[may("read")],
)
async def export_model(id: str, options: Annotated[ExportQuery, Query()], reports: Reports) -> Response:
    """Export a document that imports to the same predictions, or one SELECT for SQLite and PostgreSQL."""
    response = await reports.respond(_export, id, options)
    response.headers["Content-Type"] = EXPORTERS[options.format].content_type
    return response


def _read_small_import(_: Connection, settings: Settings, path: Path, created_by: str) -> store.ModelRow:
    return read_import(settings, path, created_by)


def _export(connection: Connection, id: str, options: ExportQuery) -> Iterator[bytes]:
    model = store.load(connection, id)
    name = store.summary(connection, id).name
    yield EXPORTERS[options.format].export(model, name, options).encode()
