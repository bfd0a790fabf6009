"""The job that turns an upload into a dataset."""

import time
from datetime import datetime
from pathlib import Path

import polars as pl
from pydantic import JsonValue

from app.core import files
from app.core.errors import Problem, invalid
from app.core.ids import new_id
from app.datasets import store
from app.datasets.convert import convert
from app.datasets.formats.source import Limits
from app.datasets.schemas import Dataset, Preview, ReadOptions
from app.jobs.task import Outcome, Task
from models.errors import Refusal

PREVIEW_CELLS = 20_000


def ingest(task: Task) -> Outcome:
    settings = task.settings
    upload, target = files.scratch(settings) / task.request["file"], task.scratch / store.TABLE
    if not upload.exists():
        raise invalid("upload_abandoned", "The request that brought this file has ended. Upload it again.")
    options = ReadOptions(**task.request["options"])
    limits = Limits(
        settings.max_upload_bytes, settings.max_columns, settings.max_cell_length, settings.max_nesting
    )
    try:
        table = convert(upload, target, options, limits)
    except Refusal as refusal:
        raise Problem(
            413 if refusal.code == "body_too_large" else 422, refusal.code, refusal.message
        ) from None
    id, size = new_id("ds"), task.request["bytes"]
    dataset = Dataset.model_validate(
        {"id": id, "name": options.name, "created_at": time.time(), "bytes": size} | vars(table)
    )
    write = store.insertion(dataset, _preview(target, len(dataset.columns)))
    return Outcome({"dataset": id}, [write], files.folder(settings, "datasets", id))


def _preview(path: Path, width: int) -> Preview:
    frame = pl.scan_parquet(path, glob=False).head(min(max(PREVIEW_CELLS // width, 5), 100)).collect()
    return Preview(columns=frame.columns, rows=[[_shown(value) for value in row] for row in frame.rows()])


def _shown(value: str | float | bool | datetime | None) -> JsonValue:
    if isinstance(value, datetime):
        return value.isoformat()
    return value[:1000] if isinstance(value, str) else value
