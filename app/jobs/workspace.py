"""A workspace is a scratch folder that is removed after use, even if the process that used it was killed."""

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

_OWNER_FILE = ".maker"
"""Each folder has this file. It is locked while the folder is in use, and names the job of a kept folder."""


@contextmanager
def workspace(settings: Settings) -> Iterator[Path]:
    """Yields a new folder and then removes it. If this process dies, its lock ends and `sweep` removes it."""
    root = files.scratch(settings)
    root.mkdir(exist_ok=True)
    with ExitStack() as held:
        # This lock keeps `sweep` from seeing the new folder before the folder's own lock is taken.
        with _locked(root.with_suffix(".lock"), fcntl.LOCK_SH):
            folder = Path(tempfile.mkdtemp(dir=root))
            held.callback(shutil.rmtree, folder, ignore_errors=True)
            held.enter_context(_locked(folder / _OWNER_FILE, fcntl.LOCK_EX))
        yield folder


def record_owner(folder: Path, job: str) -> None:
    (folder / _OWNER_FILE).write_text(job)


def sweep(settings: Settings, database: Database) -> None:
    """Removes the scratch folders that nobody holds, and those whose row was deleted or never committed."""
    for folder in _abandoned(files.scratch(settings)):
        shutil.rmtree(folder, ignore_errors=True)
    if suspects := _orphaned(settings.data_dir, database):
        # The transaction that writes a folder's row may have been under way, so the rows are read again
        # under the write lock. Deleting gigabytes is slow, so folders are only moved while that lock is held.
        with workspace(settings) as trash, database.write() as connection:
            for name in suspects - files.owned(connection):
                with suppress(FileNotFoundError):
                    (settings.data_dir / name).rename(trash / Path(name).name)


def _abandoned(root: Path) -> list[Path]:
    """Returns the scratch folders whose lock no process holds."""
    found = []
    without_waiting = fcntl.LOCK_EX | fcntl.LOCK_NB
    with suppress(BlockingIOError, FileNotFoundError), _locked(root.with_suffix(".lock"), without_waiting):
        for folder in root.iterdir():
            with suppress(OSError), _locked(folder / _OWNER_FILE, without_waiting):
                found.append(folder)
    return found


def _orphaned(data_dir: Path, database: Database) -> set[str]:
    """Returns the folders that this database's jobs made and that no row owns.

    Other folders are left alone, so that starting on the wrong database deletes nothing.
    """
    present = {
        f"{collection}/{path.name}"
        for collection in get_args(files.Collection)
        for path in data_dir.glob(f"{collection}/*")
    }
    ours = set()
    with database.read() as connection:
        for folder in present - files.owned(connection):
            with suppress(OSError):
                job_id = (data_dir / folder / _OWNER_FILE).read_text()
                if connection.execute(jobs.select().where(jobs.c.id == job_id)).first():
                    ours.add(folder)
    return ours


@contextmanager
def _locked(path: Path, mode: int) -> Iterator[None]:
    """Locks a file that is open for writing, since NFS shares no other kind of lock between machines."""
    with path.open("a+b") as file:
        fcntl.flock(file, mode)
        yield
