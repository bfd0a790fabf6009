"""Importing and exporting models."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, Literal

import orjson
from fastapi import APIRouter, Body, Query, Request, Response
from fastapi.responses import PlainTextResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, ConfigDict, Field, SkipValidation

from app.core.dependencies import Config, Db
from app.core.ids import new_id
from app.core.schemas import Words
from app.core.validation import validate
from app.keys.access import Who, may
from app.registry import store
from app.registry.exchange.importing import import_model
from app.registry.exchange.schemas import Exported, Fitted
from app.registry.exchange.sql.query import select
from app.registry.schemas import ModelDocument
from models.scoring import OnMissing


class _StrictRequest(Request):
    async def json(self) -> Any:
        """As predictions are parsed. The standard library lets in lone surrogates and endless integers."""
        return orjson.loads(await self.body())


class _StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return strictly


router = APIRouter(prefix="/v1/models", tags=["models"], route_class=_StrictRoute)

_SQL: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}


class ExportOptions(BaseModel):
    """All but `format` are for SQL."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["json", "sql"] = "json"
    table: Words = Field("data", min_length=1, description="The table to score, perhaps as `schema.table`.")
    keep: list[Words] = Field([], description="The table's columns to pass on. Default: all.")
    threshold: float | None = Field(None, ge=0, le=1, description="Default: 0.5, or 0 for a softmax.")
    on_missing: OnMissing = Field("reject", description="As a deployment's. A rejected row scores NULL.")


@router.post("", status_code=201, response_model=ModelDocument, dependencies=[may("train")])
def create_model(
    body: Annotated[SkipValidation[Fitted | Exported], Body()], database: Db, settings: Config, caller: Who
) -> Response:
    """Import an exported document, or a scikit-learn estimator's numbers."""
    # Validated here, off the event loop, and against the one shape that was meant.
    exported = isinstance(body, dict) and "format" in body
    document = validate(Exported, body) if exported else validate(Fitted, body)
    id = new_id("mdl")
    insertion = store.insertion(id, import_model(document, settings), caller.name, document.name)
    with database.write() as connection:
        connection.execute(insertion)
    with database.read() as connection:
        return Response(store.describe(connection, id), 201, media_type="application/json")


@router.get("/{id}/export", response_model=Exported, responses=_SQL, dependencies=[may("read")])
def export_model(id: str, options: Annotated[ExportOptions, Query()], database: Db) -> Response:
    """A document that imports to the same predictions, or one SELECT for SQLite and PostgreSQL."""
    with database.read() as connection:
        model, name = store.load(connection, id), store.summary(connection, id).name
    if options.format == "sql":
        query = select(model, options.table, options.keep, options.threshold, options.on_missing)
        return PlainTextResponse(query)
    document = Exported.model_construct(format="linserve", version=1, name=name, model=model)
    return Response(document.model_dump_json(exclude={"check"}), media_type="application/json")
