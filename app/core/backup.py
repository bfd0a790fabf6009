"""A backup is a new data directory with the service's state at one moment. It is made while serving."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import JSON, Connection, Text, cast, column, delete, insert, select, table

from app.core import files
from app.core.database import Database
from app.core.errors import invalid
from app.core.migrate import migrate, revision
from app.core.settings import Settings
from app.core.tables import changes, metadata

_ROWS_PER_INSERT = 200
"""One row can hold a whole model, so only a few are in memory at a time."""


def backup(settings: Settings, destination: Path, database_url: str | None = None) -> None:
    """Copies the files to `destination`, and the rows to SQLite there or to the empty `database_url`.

    The folder `destination` appears complete or not at all.
    """
    destination = destination.expanduser().resolve()
    if destination.exists() and (destination.is_file() or any(destination.iterdir())):
        raise invalid("not_empty", f"{destination} is not empty. Name a new folder.")
    if settings.database_url is None and not (settings.data_dir / "linserve.db").exists():
        detail = f"{settings.data_dir} holds no database. Give --data-dir, or set LINSERVE_DATABASE_URL."
        raise invalid("no_database", detail)
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{destination.name}.partial-", dir=destination.parent) as draft:
        copy = settings.model_copy(update={"data_dir": Path(draft), "database_url": database_url})
        if settings.admin_key_file.exists():
            shutil.copy(settings.admin_key_file, draft)
        with closing(Database(settings)) as source, closing(Database(copy)) as target:
            _prepare(source, target, copy)
            _copy(source, settings.data_dir, target, copy.data_dir)
        files.sync_tree(copy.data_dir)
        copy.data_dir.rename(destination)
    files.sync(destination.parent)


def _prepare(source: Database, target: Database, copy: Settings) -> None:
    with target.read() as new:
        if revision(new):
            raise invalid("not_empty", "The database to copy into has linserve's tables. Name an empty one.")
    migrate(copy)
    with source.read() as old, target.read() as new:
        if revision(old) != revision(new):
            detail = "The database is not of this release. Back it up with the release that serves it."
            raise invalid("other_release", detail)


def _copy(source: Database, old_dir: Path, target: Database, new_dir: Path) -> None:
    """Copies folders until a snapshot of the database refers only to copied ones, and then copies its rows.

    Stored files never change, and are deleted only after their row. So a folder is complete if its row
    existed both before and after it was copied, and no writer has to wait. The exception is a batch's
    result, which can be deleted while its job stays, and is then left out of the copy too.
    """
    copied: set[str] = set()
    while True:
        with source.snapshot() as snapshot:
            owned = files.owned(snapshot)
            if owned <= copied:
                with target.write() as connection:
                    _copy_rows(snapshot, connection)
                break
        for folder in owned - copied:
            try:
                _copy_folder(old_dir / folder, new_dir / folder)
            except FileNotFoundError:  # The folder has just been deleted.
                shutil.rmtree(new_dir / folder, ignore_errors=True)
        copied |= owned
    for folder in copied - owned:
        shutil.rmtree(new_dir / folder, ignore_errors=True)


def _copy_folder(old: Path, new: Path) -> None:
    """`copytree` would report a vanished file and a full disk as one kind of error."""
    for path in old.rglob("*"):
        if path.is_file():
            target = new / path.relative_to(old)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, target)


def _copy_rows(source: Connection, target: Connection) -> None:
    target.execute(delete(changes))  # A new database's log already has its first entry.
    for each in metadata.sorted_tables:
        # JSON is copied as text through untyped columns, so that it is never parsed.
        query = select(*(cast(c, Text) if isinstance(c.type, JSON) else c for c in each.c))
        untyped = table(each.name, *(column(c.name) for c in each.c))
        for rows in source.execute(query, execution_options={"yield_per": _ROWS_PER_INSERT}).partitions():
            target.execute(insert(untyped), [row._asdict() for row in rows])
