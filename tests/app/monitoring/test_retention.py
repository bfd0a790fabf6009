import time

import numpy as np
import pytest
from sqlalchemy import func, select

from app.core import tables
from app.deployments import store
from app.monitoring.periods import DAY, HOUR
from app.monitoring.retention import Housekeeper


@pytest.fixture
def served(site, monkeypatch):
    """Six workers' traffic from the small hours of yesterday. Each sent ids, and got one outcome."""
    start = (time.time() // DAY - 1) * DAY
    for at, minute in enumerate([0, 0, 1, 15, 70, 71]):
        monkeypatch.setattr("app.monitoring.stream.time", lambda minute=minute: start + 60 * minute)
        recorder, answer = site.worker(retention_days=400)
        answer(np.linspace(-3, at, 300), ids=[f"{at}-{row}" for row in range(300)])
        recorder.start()
        recorder.stop()
        site.label({f"{at}-0": 1})
    return start


def tidy(site, now):
    list(Housekeeper(site.database, 400).chores(now))
    with site.database.read() as connection:
        kept = tables.traffic, tables.predictions, tables.feedback
        return [connection.scalar(select(func.count()).select_from(table)) for table in kept]


def test_old_traffic_takes_ever_fewer_rows_and_keeps_its_counts(site, served):
    before = site.traffic().model_dump(exclude={"series"})
    ages = [HOUR / 2, 3 * HOUR, 9 * HOUR, 9 * DAY, 399 * DAY]
    assert [tidy(site, served + age) for age in ages] == [[rows, 1800, 6] for rows in (6, 3, 2, 1, 1)]
    assert site.traffic().model_dump(exclude={"series"}) == before
    assert before["feedback"]["rows"] == 6


def test_what_has_expired_goes_and_the_totals_stay(site, served):
    assert tidy(site, served + 403 * DAY) == [0, 0, 0]
    assert (site.traffic().rows, site.totals().rows) == (0, 1800)


def test_two_housekeepers_do_not_count_anything_twice(site, served, monkeypatch):
    write = site.database.write

    def let_another_finish_first():
        monkeypatch.setattr(site.database, "write", write)
        tidy(site, served + 9 * DAY)
        return write()

    monkeypatch.setattr(site.database, "write", let_another_finish_first)
    tidy(site, served + 9 * DAY)
    assert site.traffic().rows == 1800


def test_a_deleted_deployment_leaves_nothing(site, served):
    with site.database.write() as connection:
        store.remove(connection, site.now)
    assert tidy(site, served) == [0, 0, 0]
