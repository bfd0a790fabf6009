"""Two servers and a trainer on one PostgreSQL, which stops, hangs and comes back."""

from contextlib import ExitStack, contextmanager

import pytest

from tests.support.faults import NO_TRAINER, ONE_ROW, ended, insist, new_deployment, new_order, paused
from tests.support.service import Service, eventually, ok, refused


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres):
    """All start at once on an empty database. One server prefers old answers to none."""
    shared = {
        "data_dir": tmp_path_factory.mktemp("cluster") / "data",
        "database_url": postgres.new_database(),
    }
    strict, lenient = Service(**shared, **NO_TRAINER), Service(**shared, **NO_TRAINER, max_stale_seconds=600)
    with ExitStack() as running:
        for service, command in (strict, "serve"), (lenient, "serve"), (Service(**shared), "work"):
            running.callback(service.launch(command).stop)
        yield strict.await_ready().client, lenient.await_ready().client


@pytest.fixture(scope="module")
def order(cluster):
    return new_order(cluster[0])


def test_replicas_share_one_trainer_and_one_state(cluster, order):
    one, other = cluster
    job = ended(one, ok(other.post("/v1/jobs", json=order), 202))
    path = one.deploy({"id": job["model"]}, rule={"maximize": "f1"})
    assert one.predict(path, [[0.5]]) == other.predict(path, [[0.5]])
    for step in range(10):
        writer, reader = cluster[step % 2], cluster[1 - step % 2]
        ok(writer.patch(path, json={"threshold": step / 10}))
        assert reader.predict(path, [[0.5]])["threshold"] == step / 10


@contextmanager
def stopped(postgres):
    postgres.stop()
    try:
        yield
    finally:
        postgres.start()


def hung(postgres):
    return paused(postgres.processes())


@pytest.mark.parametrize("outage", [stopped, hung])
def test_an_outage_gives_503s_or_warned_answers_and_then_passes(postgres, cluster, order, outage):
    strict, lenient = cluster
    path = new_deployment(strict)
    assert strict.predict(path, [[0]]) == lenient.predict(path, [[0]])
    job = ok(strict.post("/v1/jobs", json=order), 202)
    with outage(postgres):
        response = strict.post(f"{path}/predict", json=ONE_ROW)
        assert refused(response, 503)["code"] == "state_unconfirmed"
        assert response.headers["retry-after"]
        refused(strict.get("/readyz"), 503)
        ok(strict.get("/healthz"))
        answer = lenient.predict(path, [[0]], ids=["meanwhile"])
        assert [warning["code"] for warning in answer["warnings"]] == ["stale"]
        if outage is stopped:
            assert (
                refused(lenient.patch(path, json={"threshold": 0.1}), 503)["code"] == "database_unavailable"
            )

    assert ok(insist(lambda: strict.patch(path, json={"threshold": 0.9})))["revision"] == 2
    assert ok(insist(lambda: strict.post(f"{path}/predict", json=ONE_ROW)))["threshold"] == 0.9
    fresh = eventually(lambda: not (answer := lenient.predict(path, [[0]]))["warnings"] and answer)
    assert fresh["threshold"] == 0.9
    assert ended(strict, job)["status"] == "succeeded"
    eventually(lambda: strict.get(f"{path}/predictions/meanwhile").is_success)


def test_old_answers_stop_once_they_are_too_old(tmp_path, postgres):
    settings = {"database_url": postgres.new_database(), "max_stale_seconds": 1.5, **NO_TRAINER}
    with Service(tmp_path / "data", **settings) as service:
        path = new_deployment(service.client)
        service.client.predict(path, [[0]])
        with stopped(postgres):
            eventually(lambda: service.client.post(f"{path}/predict", json=ONE_ROW).status_code == 503)
