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
from app.datasets.formats.raw import ReadLimits
from app.datasets.schemas import Dataset, Preview, ReadOptions
from app.jobs.task import Outcome, Task
from models.errors import Refusal

# The preview is kept in the database, so its cells, its rows and the length of a cell are bounded.
_PREVIEW_CELLS = 20_000
_PREVIEW_ROWS = (5, 100)
_PREVIEW_CHARACTERS = 1000


def ingest(task: Task) -> Outcome:
    settings = task.settings
    upload = files.scratch(settings) / task.request["file"]
    if not upload.exists():
        raise invalid("upload_abandoned", "The request that brought this file has ended. Upload it again.")
    options = ReadOptions(**task.request["options"])
    limits = ReadLimits(
        settings.max_upload_bytes, settings.max_columns, settings.max_cell_length, settings.max_nesting
    )
    try:
        table = convert(upload, task.scratch, options, limits)
    except Refusal as refusal:
        if refusal.code == "body_too_large":
            raise Problem(413, refusal.code, refusal.detail) from None
        raise
    id = new_id("ds")
    dataset = Dataset.model_validate(
        {"id": id, "name": options.name, "created_at": time.time(), "bytes": task.request["bytes"]}
        | vars(table)
    )
    write = store.insertion(dataset, _preview(task.scratch / store.TABLE, len(dataset.columns)))
    return Outcome({"dataset": id}, [write], files.folder(settings, "datasets", id))


def _preview(path: Path, width: int) -> Preview:
    fewest, most = _PREVIEW_ROWS
    frame = pl.scan_parquet(path, glob=False).head(min(max(_PREVIEW_CELLS // width, fewest), most)).collect()
    return Preview(columns=frame.columns, rows=[[_shown(value) for value in row] for row in frame.rows()])


def _shown(value: str | float | bool | datetime | None) -> JsonValue:
    if isinstance(value, datetime):
        return value.isoformat()
    return value[:_PREVIEW_CHARACTERS] if isinstance(value, str) else value
