"""The data directory: a folder for each dataset, model or job that has files, named after its row."""

import os
from pathlib import Path
from typing import Literal, TypeAlias

from sqlalchemy import Connection, select

from app.core.settings import Settings
from app.core.tables import datasets, jobs, models

Shelf: TypeAlias = Literal["datasets", "models", "jobs"]


def folder(settings: Settings, shelf: Shelf, id: str) -> Path:
    return settings.data_dir / shelf / id


def owned(connection: Connection) -> set[str]:
    """The folders that rows may own, relative to the data directory."""
    # An evaluation's scores serve only its model's rules, so they go when the model does.
    has_use = (jobs.c.type != "evaluate") | jobs.c.request["model"].as_string().in_(select(models.c.id))
    owners = {
        "datasets": select(datasets.c.id),
        "models": select(models.c.id),
        "jobs": select(jobs.c.id).where(jobs.c.status == "succeeded", has_use),
    }
    return {f"{shelf}/{id}" for shelf, ids in owners.items() for id in connection.scalars(ids)}


def scratch(settings: Settings) -> Path:
    """Where work in progress lies, on the same file system so that it can be renamed into place."""
    return settings.data_dir / "scratch"


def sync(path: Path) -> None:
    """Waits until a file's bytes, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(root: Path) -> None:
    for path in (*root.rglob("*"), root):
        sync(path)
