import numpy as np
import pytest

from app.core.errors import Problem
from app.monitoring import outcome_log
from app.monitoring.counts import Counts
from app.monitoring.sample import recent_sample
from app.monitoring.tally import Tally
from tests.support.service import eventually


def drain(recorder):
    recorder.start()
    recorder.stop()


def test_a_full_buffer_drops_rows_counts_them_and_recovers(site):
    recorder, answer = site.worker(traffic_buffer_bytes=10_000)
    for _ in range(100):
        answer([1.0])
    recorder.start()
    full = eventually(lambda: site.totals().rows and site.totals())
    answer([1.0])
    recorder.stop()
    assert 0 < full.dropped < full.rows == full.flagged == 100
    seen = site.traffic()
    assert (seen.rows, seen.requests, seen.flagged, seen.dropped) == (101, 101, 101, full.dropped)
    assert sum(seen.histograms[0].counts) == 101


def test_large_requests_in_a_crowded_buffer_are_still_counted_exactly(site):
    recorder, answer = site.worker(traffic_buffer_bytes=2_500_000)
    values = np.random.default_rng(0).normal(1, 1, (100, 1000))
    values[:, 7] = np.nan
    for request in values:
        answer(request)
    drain(recorder)
    seen = site.traffic()
    assert (seen.rows, seen.dropped, seen.flagged) == (100_000, 0, np.sum(~(values < 0)))
    assert (seen.inputs[0].missing, seen.inputs[0].out_of_range) == (100, np.sum(np.abs(values) > 2))
    assert seen.inputs[0].drift == pytest.approx(0.57, abs=0.3)


def test_a_burst_that_crowds_the_buffer_still_shows_its_drift(site):
    recorder, answer = site.worker(traffic_buffer_bytes=1_000_000)
    for request in np.random.default_rng(0).normal(0.8, 1, (10, 1000)):
        answer(request)
    drain(recorder)
    assert site.traffic().inputs[0].drifted


def test_what_a_locked_database_refused_is_written_later_and_once(site, monkeypatch):
    recorder, answer = site.worker()
    answer(np.ones(5000), ids=list(range(5000)))
    with site.database.write(), monkeypatch.context() as patch:
        # A short LINSERVE_LOCK_TIMEOUT_SECONDS would also make PostgreSQL end the transaction held here.
        patch.setattr(site.database.write_lock, "_timeout_seconds", 0)
        with pytest.raises(Problem, match="database_unavailable"):
            recorder.flush()
        answer([-1.0], ids=["late"])
    drain(recorder)
    assert site.totals()[3:] == (5001, 5000, 0)
    with site.database.read() as connection:
        assert outcome_log.unmatched(connection, site.now.id, [*map(str, range(5000)), "late", "never"]) == 1


def test_an_outcome_finds_the_prediction_that_a_worker_still_held(site):
    first, answer = site.worker()
    answer([-1.0], ids=["customer"])
    drain(first)
    site.label({"customer": 0})
    second, answer = site.worker()
    answer([1.0], ids=["customer"])
    site.label({"customer": 1})
    answer([-1.0], ids=["customer"])
    drain(second)
    assert site.traffic().feedback.confusion == [[1, 0], [0, 1]]


def test_a_busy_and_a_quiet_worker_weigh_by_their_rows(site):
    for value, rows in ((1.0, 90_000), (-1.0, 10_000)):
        recorder, answer = site.worker()
        answer(np.full(rows, value))
        drain(recorder)
    with site.database.read() as connection:
        sample = recent_sample(connection, site.now.id, ["mdl_1"])
    flags = sample.predicted["mdl_1"][:, 1] > 0.5
    assert (flags.mean(), np.average(flags, weights=sample.weights)) == pytest.approx((0.5, 0.9))


def test_merged_samples_stay_uniform_and_bounded():
    total = Tally("d", 1, 0, 0, Counts(dropped=1))
    for value, rows in enumerate([100, 60_000, 3000, 30_000, 6900]):
        total += Tally("d", 1, 0, 0, Counts(rows=rows), np.full((min(rows, 8192), 2), float(value)))
    assert len(total.sample) <= 8193
    shares = np.bincount(total.sample[:, 0].astype(int)) / len(total.sample)
    assert shares == pytest.approx([0.001, 0.6, 0.03, 0.3, 0.069], abs=0.01)


@pytest.mark.parametrize("rows", [10, 20_000], ids=["many requests", "large requests"])
def test_a_deployment_that_floods_the_buffer_alone_loses_records(site, rows):
    recorder, flood = site.worker(traffic_buffer_bytes=500_000)
    quiet = site.deploy("quiet")
    answer = site.answerer(recorder, quiet)
    for request in range(20):
        for part in range(max(1, 1000 // rows)):
            flood(np.ones(rows), ids=[f"{request}-{part}-{row}" for row in range(rows)])
        answer([1.0], ids=[request])
    drain(recorder)
    assert 0 < site.traffic().dropped < site.traffic().rows == 20 * max(rows, 1000)
    assert (site.traffic(quiet).rows, site.traffic(quiet).dropped) == (20, 0)
    with site.database.read() as connection:
        assert outcome_log.unmatched(connection, quiet.id, list(map(str, range(20)))) == 0
