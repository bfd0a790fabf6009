"""The data directory: a folder for each dataset, model or job that has files, named after its row."""

import os
from pathlib import Path
from typing import Literal, TypeAlias

from app.core.settings import Settings

Shelf: TypeAlias = Literal["datasets", "models", "jobs"]
"""Each is also the name of the table whose ids its folders bear."""


def folder(settings: Settings, shelf: Shelf, id: str) -> Path:
    return settings.data_dir / shelf / id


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
