"""The data directory has a folder for each dataset, model or job that has files, named by its id."""

import os
from pathlib import Path
from typing import Literal, TypeAlias

from sqlalchemy import Connection, select

from app.core.settings import Settings
from app.core.tables import datasets, jobs, models

Collection: TypeAlias = Literal["datasets", "models", "jobs"]


def folder(settings: Settings, collection: Collection, id: str) -> Path:
    return settings.data_dir / collection / id


def owned(connection: Connection) -> set[str]:
    """Returns the folders that the database's rows refer to, relative to the data directory."""
    # An evaluation's scores serve only its model's rules, so they are deleted with the model.
    is_needed = (jobs.c.type != "evaluate") | jobs.c.request["model"].as_string().in_(select(models.c.id))
    owners = {
        "datasets": select(datasets.c.id),
        "models": select(models.c.id),
        "jobs": select(jobs.c.id).where(jobs.c.status == "succeeded", is_needed),
    }
    return {f"{collection}/{id}" for collection, ids in owners.items() for id in connection.scalars(ids)}


def scratch(settings: Settings) -> Path:
    """Work in progress lies in the data directory too, so that it can be renamed into place atomically."""
    return settings.data_dir / "scratch"


def sync(path: Path) -> None:
    """Waits until a file's bytes, or a folder's entries, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(root: Path) -> None:
    for path in (*root.rglob("*"), root):
        sync(path)
