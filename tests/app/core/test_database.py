import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import func, insert, select, text
from sqlalchemy.exc import OperationalError

from app.core.database import Database
from app.core.errors import as_problem
from app.core.migrate import migrate
from app.core.settings import Settings
from app.core.tables import changes

COUNT = select(func.count()).select_from(changes)


@pytest.fixture
def settings(tmp_path, new_database_url):
    settings = Settings(data_dir=tmp_path, database_url=new_database_url(), lock_timeout_seconds=60)
    migrate(settings)
    return settings


def append(database):
    with database.write() as connection:
        count = connection.scalar(COUNT)
        connection.execute(insert(changes).values(subject="", counter=count + 1, token=0))


def test_writers_that_read_first_take_turns(settings):
    def write_some(_):
        with closing(Database(settings)) as database:
            for _ in range(20):
                append(database)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write_some, range(4)))
    with closing(Database(settings)) as database, database.read() as connection:
        assert sorted(connection.scalars(select(changes.c.counter))) == list(range(1, 82))


def test_a_snapshot_stands_still_while_a_read_moves_on(settings):
    with closing(Database(settings)) as database, database.snapshot() as moment, database.read() as live:
        assert (moment.scalar(COUNT), live.scalar(COUNT)) == (1, 1)
        append(database)
        assert (moment.scalar(COUNT), live.scalar(COUNT)) == (1, 2)


def test_options_in_a_postgresql_url_are_kept(tmp_path, postgres):
    url = f"{postgres.new_database()}?options=-csearch_path%3Dmine"
    with (
        closing(Database(Settings(data_dir=tmp_path, database_url=url))) as database,
        database.read() as session,
    ):
        assert session.scalar(text("SHOW search_path")) == "mine"
        assert session.scalar(text("SHOW lock_timeout")) == "5s"


def test_a_full_disk_is_known_by_each_databases_code():
    with closing(sqlite3.connect(":memory:")) as small, pytest.raises(sqlite3.OperationalError) as full:
        small.executescript("PRAGMA max_page_count=1; CREATE TABLE t (x)")
    errors = pytest.importorskip("psycopg.errors")
    causes = (
        full.value,
        errors.DiskFull("could not extend file"),
        errors.OperationalError("verify-full failed"),
    )
    codes = [as_problem(OperationalError(None, None, cause)).code for cause in causes]
    assert codes == ["disk_full", "disk_full", "database_unavailable"]
