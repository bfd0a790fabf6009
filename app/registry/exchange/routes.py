"""Importing and exporting models."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import Connection

from app.core.dependencies import Config, Reports
from app.core.limits import streamed_body
from app.core.schemas import Words
from app.core.settings import Settings
from app.datasets.receiving import save_body
from app.jobs.handover import Handover
from app.jobs.task import Outcome
from app.keys.access import may
from app.registry import store
from app.registry.describing import describe
from app.registry.exchange.job import read_import
from app.registry.exchange.schemas import Exported
from app.registry.exchange.sql.query import select
from models.scoring import OnMissing

router = APIRouter(prefix="/v1/models", tags=["models"])

Document = Annotated[AsyncIterator[bytes], streamed_body("max_import_bytes", unzip=True)]

_SQL: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}


class ExportOptions(BaseModel):
    """All but `format` are for SQL."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["json", "sql"] = "json"
    table: Words = Field("data", min_length=1, description="The table to score, perhaps as `schema.table`.")
    keep: list[Words] = Field([], description="The table's columns to pass on. Default: all.")
    threshold: float | None = Field(None, ge=0, le=1, description="Default: 0.5, or 0 for a softmax.")
    on_missing: OnMissing = Field("reject", description="As a deployment's. A rejected row scores NULL.")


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
            id = (await handover.record(order, Outcome({"model": row["id"]}, [store.insertion(row)])))[
                "model"
            ]
    response = await reports.respond(describe, settings, id, brief=True)
    response.status_code = 201
    return response


@router.get("/{id}/export", response_model=Exported, responses=_SQL, dependencies=[may("read")])
async def export_model(id: str, options: Annotated[ExportOptions, Query()], reports: Reports) -> Response:
    """A document that imports to the same predictions, or one SELECT for SQLite and PostgreSQL."""
    response = await reports.respond(_export, id, options)
    if options.format == "sql":
        response.headers["Content-Type"] = "text/plain; charset=utf-8"
    return response


def _read_small_import(_: Connection, settings: Settings, path: Path, created_by: str) -> store.ModelRow:
    return read_import(settings, path, created_by)


def _export(connection: Connection, id: str, options: ExportOptions) -> Iterator[bytes]:
    model = store.load(connection, id)
    if options.format == "sql":
        yield select(model, options.table, options.keep, options.threshold, options.on_missing).encode()
    else:
        name = store.summary(connection, id).name
        document = Exported.model_construct(format="linserve", version=1, name=name, model=model)
        yield document.model_dump_json(exclude={"check"}).encode()
