"""The sums that are kept as labels arrive, against the rows that they stand for."""

import random
import time

import numpy as np
import pytest
from sqlalchemy import delete, func, insert, select

from app.core import tables
from app.monitoring import feedback
from app.monitoring.periods import DAY, HOUR
from app.monitoring.retention import Housekeeper


def both_ways(site, monkeypatch, **window):
    """The feedback as read from the rows, and as read from the sums."""
    reports = []
    for exact_rows in (10**6, 1):
        monkeypatch.setattr(feedback, "EXACT_ROWS", exact_rows)
        reports.append(site.traffic(**window).feedback.model_dump(exclude={"per_class"}))
    return reports


def assert_alike(from_rows, from_sums):
    for name, value in from_rows.items():
        ranks = name in ("roc_auc", "average_precision")
        assert from_sums[name] == (
            pytest.approx(value, abs=0.01 if ranks else 1e-9) if type(value) is float else value
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_sums_follow_labels_that_come_early_late_twice_or_for_an_id_scored_again(site, monkeypatch, seed):
    chance = random.Random(seed)
    workers = [site.worker() for _ in range(2)]
    for _ in range(120):
        recorder, answer = chance.choice(workers)
        ids = [str(chance.randrange(60)) for _ in range(chance.randint(1, 8))]
        match chance.choice(["predict", "predict", "label", "label", "flush"]):
            case "predict":
                answer([chance.gauss(0, 2) for _ in ids], ids)
            case "label":
                site.label({id: chance.choice([0, 1, 1, "of another model"]) for id in ids})
            case "flush":
                recorder.flush()
    for recorder, _ in workers:
        recorder.flush()
    from_rows, from_sums = both_ways(site, monkeypatch)
    assert from_rows["rows"] > 30
    assert_alike(from_rows, from_sums)


@pytest.fixture
def ten_days(site, monkeypatch):
    """A request in each hour of the last ten days, whose labels all came just now."""
    now = time.time()
    rng = np.random.default_rng(0)
    for hour in range(240):
        recorder, answer = site.worker()
        monkeypatch.setattr("app.monitoring.stream.time", lambda hour=hour: now - HOUR * hour)
        answer(rng.normal(size=10), [f"{row}-{hour}" for row in range(10)])
        recorder.flush()
    site.label({f"{row}-{hour}": int(rng.random() < 0.5) for row in range(10) for hour in range(240)})
    return now


def stored_rows(site, table):
    with site.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(table))


@pytest.mark.system
def test_labels_of_many_periods_are_all_counted_and_outlive_each_roll_up(site, monkeypatch, ten_days):
    from_rows, from_sums = both_ways(site, monkeypatch)
    assert (from_rows["rows"], stored_rows(site, tables.uncounted)) == (2400, 0)
    assert_alike(from_rows, from_sums)
    assert_alike(*both_ways(site, monkeypatch, since=ten_days - 2 * DAY))

    list(Housekeeper(site.database, 400).chores(ten_days + 30 * DAY))
    assert stored_rows(site, tables.feedback_sums) in (10, 11)
    site.label({"0-0": 0, "1-0": 1, "2-239": 1})
    assert_alike(*both_ways(site, monkeypatch))


@pytest.mark.system
def test_labels_that_a_migration_left_uncounted_are_owned_up_to_and_then_counted(site, monkeypatch, ten_days):
    pairs = select(*(tables.feedback.c[key.name] for key in tables.uncounted.primary_key))
    with site.database.write() as connection:
        connection.execute(delete(tables.feedback_sums))
        connection.execute(insert(tables.uncounted).from_select(list(tables.uncounted.primary_key), pairs))
    site.label({"0-0": 1})
    assert stored_rows(site, tables.uncounted) == 2399
    monkeypatch.setattr(feedback, "EXACT_ROWS", 100)
    assert [notice.code for notice in site.traffic().feedback.warnings] == ["feedback_being_counted"]
    list(Housekeeper(site.database, 400).chores(ten_days))
    from_rows, from_sums = both_ways(site, monkeypatch)
    assert (from_sums["rows"], from_sums["warnings"]) == (2400, [])
    assert_alike(from_rows, from_sums)


def test_a_window_takes_no_sums_from_a_period_that_a_tally_only_reaches_into(site, monkeypatch):
    edge = time.time() // 60 * 60 - 600
    for moments, ids in ([edge - 1, edge + 0.5], ["inside", "just past"]), ([edge + 5] * 2, ["past", "also"]):
        recorder, answer = site.worker()
        for moment, id in zip(moments, ids, strict=True):
            monkeypatch.setattr("app.monitoring.stream.time", lambda moment=moment: moment)
            answer([1.0], [id])
        recorder.flush()
    site.label({"inside": 1, "past": 1, "also": 0})
    assert [report["rows"] for report in both_ways(site, monkeypatch, until=edge)] == [1, 1]
