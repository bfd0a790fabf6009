"""/v1/datasets"""

import shutil
from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection, select

from app.core import files
from app.core.dependencies import Config, Db, Pager, Reports
from app.core.limits import streamed_body
from app.core.schemas import Page, Paging
from app.core.tables import datasets
from app.core.validation import validate
from app.datasets import store
from app.datasets.receiving import receive
from app.datasets.schemas import Dataset, Preview, ReadOptions
from app.jobs.handover import Handover
from app.keys.access import may

router = APIRouter(prefix="/v1/datasets", tags=["datasets"])

# The job that reads the file finds out for itself whether it is compressed.
Upload = Annotated[AsyncIterator[bytes], streamed_body("max_upload_bytes", unzip=False)]

_FILE = {"type": "string", "format": "binary"}
_BODY = {
    "required": True,
    "content": {
        "text/csv": {"schema": {"type": "string"}, "example": "age,plan,churn\n41,basic,no\n29,plus,yes\n"},
        "application/octet-stream": {"schema": _FILE},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
        },
    },
}


@router.post(
    "",
    status_code=201,
    response_model=Dataset,
    dependencies=[may("train")],
    openapi_extra={"requestBody": _BODY},
)
async def upload_dataset(
    options: Annotated[ReadOptions, Query()],
    request: Request,
    body: Upload,
    handover: Handover,
    reports: Reports,
) -> Response:
    """Store a table: delimited text, JSON records, JSON Lines, Parquet or xlsx, gzipped or not."""
    async with handover.file() as path:
        options = _with_fields(options, await receive(request.headers.get("content-type"), body, path))
        result = await handover.run(await handover.order("upload", path, options=options.model_dump()))
    response = await reports.after_commit().respond(store.get, result["dataset"])
    response.status_code = 201
    response.headers["Location"] = f"/v1/datasets/{result['dataset']}"
    return response


def _with_fields(options: ReadOptions, fields: dict[str, list[str]]) -> ReadOptions:
    given: dict[str, Any] = {
        name: values if name in ("na", "names") else values[-1] for name, values in fields.items()
    }
    return validate(ReadOptions, options.model_dump() | given)


@router.get("", response_model=Page[Dataset], dependencies=[may("read")])
async def list_datasets(reports: Reports, paging: Pager) -> Response:
    """Datasets, newest first."""
    return await reports.respond(_page, paging)


@router.get("/{id}", response_model=Dataset, dependencies=[may("read")])
async def get_dataset(id: str, reports: Reports) -> Response:
    """How a file was read, and a profile of each column."""
    return await reports.respond(store.get, id)


@router.get("/{id}/rows", response_model=Preview, dependencies=[may("read")])
async def preview_dataset(
    id: str, reports: Reports, limit: Annotated[int, Query(ge=1, le=100)] = 20
) -> Response:
    """The first rows, as they were read. Fewer are kept of a very wide table."""
    return await reports.respond(_first_rows, id, limit)


@router.delete("/{id}", status_code=204, dependencies=[may("train")])
def delete_dataset(id: str, database: Db, settings: Config) -> None:
    """Models that were trained on it stay. A 409 while an unfinished job needs it."""
    with database.write() as connection:
        store.remove(connection, id)
    shutil.rmtree(files.folder(settings, "datasets", id), ignore_errors=True)


def _page(connection: Connection, paging: Paging) -> Page[Dataset]:
    query = select(datasets.c.id, datasets.c.document)
    return paging.fetch(connection, query, datasets.c.id, lambda row: Dataset(**row.document))


def _first_rows(connection: Connection, id: str, limit: int) -> Preview:
    preview = store.preview(connection, id)
    return Preview(columns=preview.columns, rows=preview.rows[:limit])
