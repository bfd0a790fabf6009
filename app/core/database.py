"""SQLite or PostgreSQL behind two verbs: read, and write as the only writer."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from importlib.util import find_spec
from typing import Any, Self

import orjson
from sqlalchemy import URL, Connection, Table, create_engine, event, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from app.core.errors import client_gone, invalid
from app.core.settings import MiB, Settings
from app.core.write_lock import WriteLock

WAL_BYTES = 16 * MiB
"""SQLite's write-ahead log grows while a read holds up its checkpoints, and is then cut back to this."""

_ADVISORY_LOCK = 0x6C696E73
"""Any number will do that other users of the same PostgreSQL database are unlikely to pick."""

_BY_INDEX = "-c enable_seqscan=off -c enable_hashjoin=off -c enable_mergejoin=off -c jit=off"
"""A log grows faster than PostgreSQL's statistics of it, and a plan made for a small table would scan it."""


class Database:
    """A pool of connections. The writes of an `urgent` one go ahead of other writes that are waiting."""

    def __init__(self, settings: Settings, *, urgent: bool = False) -> None:
        patience = settings.lock_timeout_seconds
        url = database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": patience} if self.is_sqlite else _postgres_options(settings, url),
            # At a stricter level, a writer would read what stood before it waited for its turn.
            isolation_level=None if self.is_sqlite else "READ COMMITTED",
            pool_pre_ping=not self.is_sqlite,
            pool_size=3,
            max_overflow=13,
            pool_timeout=2 * patience,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        self.write_lock = WriteLock(url.database if self.is_sqlite else None, patience, urgent)
        self._client_has_left: Callable[[], bool] = lambda: False
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    def for_client(self, has_left: Callable[[], bool]) -> Self:
        """The same pool, whose writes are rolled back if the client has left when they would commit."""
        view = copy(self)
        view._client_has_left = has_left
        return view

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
        with self.write_lock.held(), self.engine.begin() as connection:
            if self.is_sqlite:
                # A read that later turns into a write would fail at once if another had written meanwhile.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(select(func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
            yield connection
            if self._client_has_left():
                raise client_gone()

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


def give_way() -> None:
    """Call this between writes: the write lock keeps no queue, and its waiters look each millisecond."""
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
    connection.executescript(
        f"PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA journal_size_limit={WAL_BYTES}"
    )


def _postgres_options(settings: Settings, url: URL) -> dict[str, Any]:
    patience = round(settings.lock_timeout_seconds * 1000)
    # The second keeps a paused process from holding the writer's lock for ever.
    timeouts = f"-c lock_timeout={patience} -c idle_in_transaction_session_timeout={6 * patience}"
    return {
        "connect_timeout": url.query.get("connect_timeout", 3),
        "tcp_user_timeout": 2 * patience,
        "options": f"{timeouts} {_BY_INDEX} {url.query.get('options', '')}",
    }
