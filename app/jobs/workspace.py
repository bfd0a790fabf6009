"""Scratch folders, which vanish with whoever holds them, however that one ends."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import get_args

from app.core import files
from app.core.database import Database
from app.core.settings import Settings
from app.core.tables import jobs

_MAKER = ".maker"
"""A file in each folder: locked while the folder is scratch, and naming its job once it is kept."""


@contextmanager
def workspace(settings: Settings) -> Iterator[Path]:
    """A new folder, removed afterwards. The kernel drops its lock if we die, and `sweep` does the rest."""
    root = files.scratch(settings)
    root.mkdir(exist_ok=True)
    with ExitStack() as held:
        # No sweep comes between making a folder and locking it.
        with _locked(root.with_suffix(".lock"), fcntl.LOCK_SH):
            folder = Path(tempfile.mkdtemp(dir=root))
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            held.enter_context(_locked(folder / _MAKER, fcntl.LOCK_EX))
        yield folder


def sign(folder: Path, job: str) -> None:
    (folder / _MAKER).write_text(job)


def sweep(settings: Settings, database: Database) -> None:
    """Removes the scratch folders that nobody holds, and the folders whose row is gone or never came."""
    for folder in _abandoned(files.scratch(settings)):
        shutil.rmtree(folder, ignore_errors=True)
    if suspects := _ownerless(settings.data_dir, database):
        # A folder is put in place by the transaction that writes its row, which may have been under way.
        # Removing gigabytes is slow, so they are only moved while other writers wait.
        with workspace(settings) as trash, database.write() as connection:
            for name in suspects - files.owned(connection):
                with suppress(FileNotFoundError):
                    (settings.data_dir / name).rename(trash / Path(name).name)


def _abandoned(root: Path) -> list[Path]:
    found, at_once = [], fcntl.LOCK_EX | fcntl.LOCK_NB
    with suppress(BlockingIOError, FileNotFoundError), _locked(root.with_suffix(".lock"), at_once):
        for folder in root.iterdir():
            with suppress(OSError), _locked(folder / _MAKER, at_once):
                found.append(folder)
    return found


def _ownerless(data_dir: Path, database: Database) -> set[str]:
    """Only what this database's own jobs made: a start on the wrong database must cost no file."""
    present = {
        f"{shelf}/{path.name}" for shelf in get_args(files.Shelf) for path in data_dir.glob(f"{shelf}/*")
    }
    ours = set()
    with database.read() as connection:
        for folder in present - files.owned(connection):
            with suppress(OSError):
                maker = (data_dir / folder / _MAKER).read_text()
                if connection.execute(jobs.select().where(jobs.c.id == maker)).first():
                    ours.add(folder)
    return ours


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    """A file, open for writing: NFS shares no other kind of lock between machines."""
    with path.open("a+b") as file:
        fcntl.flock(file, mode)
        yield
