"""A `Database` gives SQLite and PostgreSQL one interface: any number of readers, and one writer at a time."""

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
_POSTGRES_SNAPSHOT = (
    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET LOCAL idle_in_transaction_session_timeout = 0"
)
"""A snapshot holds no lock, so a report may work for as long as it needs between two statements."""

_KEPT_CONNECTIONS = 3
_EXTRA_CONNECTIONS = 13
"""Every process has a pool, so an idle pool keeps few connections, and opens these only under load."""
_CONNECT_SECONDS = 3
"""A PostgreSQL that is out of reach fails a request after this long, rather than hanging it."""
_NETWORK_TIMEOUT_FACTOR = 2
"""Waits for a pooled connection or for the network last this many lock timeouts, so a lock's ends first."""
_IDLE_TIMEOUT_FACTOR = 6
"""PostgreSQL ends a transaction that is idle for this many lock timeouts, as its process may be paused."""
_GIVE_WAY_SECONDS = 0.003
"""A waiting writer polls each millisecond, so it takes the lock within this pause."""


class Database:
    """A database is a pool of connections. An `urgent` pool's writes go ahead of other waiting writes."""

    def __init__(self, settings: Settings, *, urgent: bool = False) -> None:
        timeout = settings.lock_timeout_seconds
        url = database_url(settings)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = create_engine(
            url,
            connect_args={"timeout": timeout} if self.is_sqlite else _postgres_options(settings, url),
            # At a stricter level, a writer would see the data as it was before it waited for the lock.
            isolation_level=None if self.is_sqlite else "READ COMMITTED",
            pool_pre_ping=not self.is_sqlite,
            pool_size=_KEPT_CONNECTIONS,
            max_overflow=_EXTRA_CONNECTIONS,
            pool_timeout=_NETWORK_TIMEOUT_FACTOR * timeout,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
            json_deserializer=orjson.loads,
        )
        self.write_lock = WriteLock(url.database if self.is_sqlite else None, timeout, urgent)
        self._client_has_left: Callable[[], bool] = lambda: False
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    def for_client(self, has_left: Callable[[], bool]) -> Self:
        """Returns a view of this pool that rolls a write back if the client has left before its commit."""
        view = copy(self)
        view._client_has_left = has_left
        return view

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yields a connection on which each statement sees all that was committed before it began."""
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Yields a connection on which every statement sees the same data. It does not block writers."""
        with self.engine.connect() as connection:
            isolate = "BEGIN" if self.is_sqlite else _POSTGRES_SNAPSHOT
            for statement in isolate.split(";"):
                connection.exec_driver_sql(statement)
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yields a durable transaction during which nobody else writes. Keep it short, and never nest it."""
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
        """Returns a driver's connection outside the pool. It autocommits, and waits for no SQLite lock."""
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
    """Lets a waiting writer go next. Call it between writes, since the write lock keeps no queue."""
    time.sleep(_GIVE_WAY_SECONDS)


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """Returns an INSERT that has `on_conflict_do_update`, which SQLAlchemy defines for each dialect."""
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
    lock_ms = round(settings.lock_timeout_seconds * 1000)
    idle_ms = _IDLE_TIMEOUT_FACTOR * lock_ms
    timeouts = f"-c lock_timeout={lock_ms} -c idle_in_transaction_session_timeout={idle_ms}"
    return {
        "connect_timeout": url.query.get("connect_timeout", _CONNECT_SECONDS),
        "tcp_user_timeout": _NETWORK_TIMEOUT_FACTOR * lock_ms,
        "options": f"{timeouts} {_BY_INDEX} {url.query.get('options', '')}",
    }
