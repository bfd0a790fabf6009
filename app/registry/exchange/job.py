"""A model's document is read from a file. A large one is read by a job, under a job's caps."""

from pathlib import Path

import orjson

from app.core import files
from app.core.errors import invalid
from app.core.ids import new_id
from app.core.settings import Settings
from app.core.validation import validate
from app.jobs.task import Outcome, Task
from app.registry import store
from app.registry.exchange.importing import import_model
from app.registry.exchange.schemas import Exported, Fitted


def run_import(task: Task) -> Outcome:
    path = files.scratch(task.settings) / task.request["file"]
    if not path.exists():
        raise invalid("upload_abandoned", "The request that brought this model has ended. Send it again.")
    row = read_import(task.settings, path, task.created_by)
    return Outcome({"model": row["id"]}, [store.insertion(row)])


def read_import(settings: Settings, path: Path, created_by: str) -> store.ModelRow:
    try:
        body = orjson.loads(path.read_bytes())
    except orjson.JSONDecodeError as error:
        raise invalid("invalid_json", f"The body is not JSON: {error}.") from None
    # Only the shape that was meant is tried, so that a fault is not also reported against the other.
    is_export = isinstance(body, dict) and "format" in body
    document = validate(Exported, body) if is_export else validate(Fitted, body)
    return store.imported_row(new_id("mdl"), import_model(document, settings), created_by, document.name)
