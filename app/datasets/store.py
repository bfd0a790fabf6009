"""Datasets in the database, and where their tables lie."""

from pathlib import Path

from sqlalchemy import Connection, Executable, delete, insert, select

from app.core.errors import not_found
from app.core.tables import datasets
from app.datasets.schemas import Dataset, Preview
from app.jobs import queue

TABLE = "table.parquet"
ORIGINAL = "original"  # The uploaded file, unpacked. A model reads its cells by the model's own formats.
RECIPE = "original.json"  # Release 0.1.0 stored neither this nor the original.


def table_path(data_dir: Path, id: str) -> Path:
    return data_dir / "datasets" / id / TABLE


def insertion(dataset: Dataset, preview: Preview) -> Executable:
    document = dataset.model_dump(mode="json")
    rows = preview.model_dump(mode="json")
    return insert(datasets).values(id=dataset.id, document=document, preview=rows)


def get(connection: Connection, id: str) -> Dataset:
    return Dataset.model_validate(_field(connection, id, "document"))


def preview(connection: Connection, id: str) -> Preview:
    return Preview.model_validate(_field(connection, id, "preview"))


def remove(connection: Connection, id: str) -> None:
    """Its folder is for the caller to remove, once this is committed."""
    queue.require_unused(connection, id)
    if not connection.execute(delete(datasets).where(datasets.c.id == id)).rowcount:
        raise not_found("dataset", id)


def _field(connection: Connection, id: str, name: str) -> object:
    value = connection.scalar(select(datasets.c[name]).where(datasets.c.id == id))
    if value is None:
        raise not_found("dataset", id)
    return value
