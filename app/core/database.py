"""SQLite or PostgreSQL behind two verbs: read, and write as the only writer."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import orjson
from filelock import FileLock, Timeout
from sqlalchemy import URL, Connection, Table, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from app.core.errors import invalid, unavailable
from app.core.settings import Settings

_WRITER_LOCK = 0x6C696E73  # Any number that other users of the same PostgreSQL database are unlikely to pick.


class Database:
    def __init__(self, settings: Settings) -> None:
        self._patience = settings.lock_timeout_seconds
        url = database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": self._patience} if self.is_sqlite else _postgres_options(settings, url),
            pool_pre_ping=not self.is_sqlite,
            pool_size=4,
            max_overflow=12,
            pool_timeout=2 * self._patience,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        self._turn = threading.Lock()
        if self.is_sqlite:
            self._file_lock = FileLock(f"{url.database}.lock", poll_interval=0.001, thread_local=False)
            event.listen(self.engine, "connect", _prepare_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees all that was committed before it began."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Every statement sees what the first one saw. Writers carry on."""
        with self.engine.connect() as connection:
            isolate = "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            connection.exec_driver_sql(isolate)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A durable transaction, while no other process writes. Keep it short, and never nest it."""
        with self._sole_writer(), self.engine.begin() as connection:
            if self.is_sqlite:
                # A read that later turns into a write would fail at once if another had written meanwhile.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_WRITER_LOCK)))
            yield connection

    def dedicated(self) -> Any:
        """A driver's connection, outside the pool, that autocommits and never waits for a SQLite lock."""
        pooled = self.engine.raw_connection()
        connection: Any = pooled.driver_connection
        pooled.detach()
        if self.is_sqlite:
            connection.execute("PRAGMA busy_timeout=0")
        else:
            connection.autocommit = True
        return connection

    def close(self) -> None:
        self.engine.dispose()

    def _sole_writer(self) -> AbstractContextManager[object]:
        # Threads queue here rather than in the pool. The file lock also covers a commit's checkpoint:
        # SQLite before 3.51.3 can lose a commit that races with one.
        busy = unavailable("database_unavailable", "Another writer holds the database. Try again.")
        with ExitStack() as held:
            if not self._turn.acquire(timeout=self._patience):
                raise busy
            held.callback(self._turn.release)
            if self.is_sqlite:
                try:
                    held.enter_context(self._file_lock.acquire(self._patience))
                except Timeout:
                    raise busy from None
            return held.pop_all()


def give_way() -> None:
    """Between writes: the writers' lock keeps no queue, and whoever waits for it looks each millisecond."""
    time.sleep(0.003)


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes `on_conflict_do_update`, which each dialect brings its own copy of."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir / "linserve.db"))
    with suppress(ArgumentError, ValueError):
        url = make_url(settings.database_url)
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
        if url.get_backend_name() in ("postgres", "postgresql"):
            if not find_spec("psycopg"):
                raise invalid("no_driver", "PostgreSQL needs its driver: pip install 'linserve[postgres]'.")
            return url.set(drivername="postgresql+psycopg")
    forms = "postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE"
    raise invalid("invalid_database_url", f"LINSERVE_DATABASE_URL must have the form {forms}.")


def _prepare_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions; the driver must not.
    connection.executescript("PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")


def _postgres_options(settings: Settings, url: URL) -> dict[str, Any]:
    patience = round(settings.lock_timeout_seconds * 1000)
    # The second keeps a paused process from holding the writer's lock for ever.
    timeouts = f"-c lock_timeout={patience} -c idle_in_transaction_session_timeout={6 * patience}"
    return {
        "connect_timeout": url.query.get("connect_timeout", 3),
        "tcp_user_timeout": 2 * patience,
        "options": f"{timeouts} {url.query.get('options', '')}",
    }
