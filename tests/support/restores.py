"""Taking a database back in time, under the processes that are using it."""

import secrets
import sqlite3
from contextlib import closing, contextmanager

from sqlalchemy import make_url

from tests.support.faults import database_of


@contextmanager
def restored_afterwards(service):
    """Whatever is written within is lost, as in a restore, or a failover to a standby that lags."""
    url = service.settings.get("database_url")
    with _on_postgres(make_url(url)) if url else _on_sqlite(service):
        yield


@contextmanager
def _on_sqlite(service):
    """The pages are copied back into the live file, as the `.restore` command of SQLite's shell does."""
    with (
        closing(sqlite3.connect(service.data_dir / "linserve.db", timeout=60)) as live,
        closing(sqlite3.connect("")) as copy,
        database_of(service) as database,
    ):
        live.backup(copy)
        yield
        with database.write_lock.held():
            copy.backup(live)


@contextmanager
def _on_postgres(url):
    """A copy takes the database's name, and every connection to the original breaks."""
    import psycopg

    name = url.database
    copy = f"copy_{secrets.token_hex(4)}"
    with psycopg.connect(url.set(database="postgres").render_as_string(), autocommit=True) as admin:
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])
        admin.execute(f"CREATE DATABASE {copy} TEMPLATE {name}")
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
        yield
        admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
        admin.execute(f"ALTER DATABASE {copy} RENAME TO {name}")
