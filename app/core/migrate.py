"""This module brings a database up to this release's schema."""

import sqlite3
from contextlib import suppress

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection, event
from sqlalchemy.exc import DBAPIError

from app.core.database import Database
from app.core.errors import Problem, unavailable
from app.core.settings import Settings
from app.core.space import make_shrinkable


def migrate(settings: Settings, scripts: str = "migrations:") -> None:
    """Applies every pending migration or none. A second process waits, and then finds nothing left to do."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    config = Config()
    config.set_main_option("script_location", scripts)
    history = ScriptDirectory.from_config(config)
    database = Database(settings)
    if database.is_sqlite:
        # Rebuilding a table drops it, which would delete the rows that refer to it.
        # Neither pragma works inside a transaction, so both are set on connecting.
        pragmas = "PRAGMA journal_mode=WAL; PRAGMA foreign_keys=OFF"
        event.listen(database.engine, "connect", lambda connection, _: connection.executescript(pragmas))
    try:
        with FileLock(settings.data_dir / "migration.lock"):
            with database.read() as connection:
                current = revision(connection)
            if current not in {None, *(script.revision for script in history.walk_revisions())}:
                detail = f"The database has schema {current}, from a newer release. Upgrade linserve."
                raise Problem(500, "newer_database", detail)
            if current != history.get_current_head():
                with database.write() as config.attributes["connection"]:
                    command.upgrade(config, "head")
            if database.is_sqlite:
                # If the disk has no room for the rewrite now, the next start tries again.
                with suppress(sqlite3.OperationalError):
                    make_shrinkable(database)
    except DBAPIError as error:
        raise unavailable("database_unavailable", f"Cannot prepare the database: {error.orig}") from error
    finally:
        database.close()


def revision(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()
