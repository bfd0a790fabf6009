"""Runs inside the write transaction that `app.core.migrate.migrate` opened, or opens one for `alembic`."""

from alembic import context
from sqlalchemy import Connection

from app.core.database import Database
from app.core.settings import Settings
from app.core.tables import metadata


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, render_as_batch=True, transactional_ddl=True)
    context.run_migrations()


if "connection" in context.config.attributes:
    run(context.config.attributes["connection"])
else:
    with Database(Settings()).write() as connection:
        run(connection)
