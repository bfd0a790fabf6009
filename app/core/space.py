"""These functions return SQLite's unused space to the file system. PostgreSQL has autovacuum for that."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from app.core.database import WAL_BYTES, Database

_PAGES_PER_STEP = 1000
"""Moving this many pages holds up other writers for some milliseconds. Fewer are left for SQLite to reuse."""


def reclaim(database: Database) -> Iterator[None]:
    """Shrinks the database file and its write-ahead log, and yields after each short write."""
    if not database.is_sqlite:
        return
    with closing(database.dedicated()) as connection:
        [shrinkable] = connection.execute("PRAGMA auto_vacuum").fetchone()
        while shrinkable and connection.execute("PRAGMA freelist_count").fetchone()[0] >= _PAGES_PER_STEP:
            with database.write_lock.held():
                connection.executescript(f"PRAGMA incremental_vacuum({_PAGES_PER_STEP})")
            yield
        # The file shrinks at a checkpoint, and an idle database has no commit to bring one about.
        [pages] = connection.execute("PRAGMA page_count").fetchone()
        [page_bytes] = connection.execute("PRAGMA page_size").fetchone()
        file = Path(str(database.engine.url.database))
        if file.stat().st_size > pages * page_bytes or Path(f"{file}-wal").stat().st_size > WAL_BYTES:
            with database.write_lock.held():
                connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()


def make_shrinkable(database: Database) -> None:
    """Rewrites a SQLite file that was made without `auto_vacuum`, which `reclaim` needs."""
    with closing(database.dedicated()) as connection, database.write_lock.held():
        if connection.execute("PRAGMA auto_vacuum").fetchone() == (0,):
            connection.executescript("PRAGMA auto_vacuum=INCREMENTAL; VACUUM")
