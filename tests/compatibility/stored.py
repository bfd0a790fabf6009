"""The data directories that releases have left here, each with every kind of model."""

import shutil
from pathlib import Path

from app.core.backup import backup
from app.core.migrate import migrate
from app.core.settings import Settings

RELEASES = Path(__file__).with_name("releases")


def open_copy(folder, database_url=None, release="0.1.0"):
    """A data directory under `folder`, up to date, with its rows in SQLite or at `database_url`."""
    migrate(copy := Settings(data_dir=shutil.copytree(RELEASES / release / "data", folder / "data")))
    if database_url is None:
        return copy.data_dir
    backup(copy, folder / "moved", database_url)
    return folder / "moved"
