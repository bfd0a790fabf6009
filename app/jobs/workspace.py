"""Scratch folders, which vanish with whoever holds them, however that one ends."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import get_args

from sqlalchemy import select

from app.core import files
from app.core.database import Database
from app.core.settings import Settings
from app.core.tables import metadata


@contextmanager
def workspace(settings: Settings) -> Iterator[Path]:
    """An empty folder, removed afterwards. The kernel drops its lock if we die, and `sweep` does the rest."""
    root = files.scratch(settings)
    root.mkdir(exist_ok=True)
    with _locked(root, fcntl.LOCK_SH):  # No sweep comes between making a folder and locking it.
        folder = Path(tempfile.mkdtemp(dir=root))
        held = os.open(folder, os.O_RDONLY)
        fcntl.flock(held, fcntl.LOCK_EX)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        os.close(held)


def sweep(settings: Settings, database: Database) -> None:
    """Removes the scratch folders that nobody holds, and the folders whose row is gone or never came."""
    litter = _abandoned(files.scratch(settings))
    for shelf in get_args(files.Shelf):
        folders = {folder.name: folder for folder in (settings.data_dir / shelf).glob("*_*")}
        known = select(metadata.tables[shelf].c.id)
        with database.read() as connection:
            ownerless = folders.keys() - set(connection.scalars(known))
        if ownerless:
            # A folder is put in place by the transaction that writes its row, which may have been under way.
            with database.write() as connection:
                litter += [folders[id] for id in ownerless - set(connection.scalars(known))]
    for folder in litter:
        shutil.rmtree(folder, ignore_errors=True)


def _abandoned(root: Path) -> list[Path]:
    found = []
    with suppress(BlockingIOError, FileNotFoundError), _locked(root, fcntl.LOCK_EX | fcntl.LOCK_NB):
        for folder in root.iterdir():
            with suppress(BlockingIOError, FileNotFoundError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                found.append(folder)
    return found


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, mode)
        yield
    finally:
        os.close(descriptor)
