"""The next acknowledged change holds on every worker, whatever has happened to the database."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import make_url

from app.core.changes import announce
from tests.support.faults import NO_TRAINER, ONE_ROW, database_of, insist, new_deployment, paused
from tests.support.restores import restored_afterwards
from tests.support.service import Client, Service, eventually, ok


def served(service, path, key=None):
    headers = {"Authorization": f"Bearer {key or service.key}"}
    return insist(lambda: service.client.post(f"{path}/predict", json=ONE_ROW, headers=headers))


def change(service, path, threshold):
    return ok(insist(lambda: service.client.patch(path, json={"threshold": threshold})))


def new_key(service):
    return ok(insist(lambda: service.client.post("/v1/keys", json={"name": "app", "role": "predict"})))


@pytest.mark.parametrize("changes_since", [1, 20, 25], ids=["behind", "level", "ahead"])
def test_a_change_after_a_restore_holds_wherever_the_counter_then_stands(start_service, changes_since):
    first = start_service(**NO_TRAINER)
    second = start_service(**NO_TRAINER)
    path, other = new_deployment(first.client), new_deployment(first.client)
    key = new_key(first)
    restore = restored_afterwards(first)
    restore.__enter__()
    lost_key = new_key(first)
    for step in range(20):
        change(first, path, step / 100)
    for service in (first, second):
        assert ok(served(service, path, key["key"]))["threshold"] == 0.19
        ok(served(service, other, lost_key["key"]))

    # The second worker looks again only when the new history has grown as long as it will.
    with database_of(first) as database, database.write_lock.held():
        second.children("worker")[0].suspend()
    with paused(second.children("worker")):
        restore.__exit__(None, None, None)
        change(first, path, 0.9)
        ok(insist(lambda: first.client.delete(f"/v1/keys/{key['id']}")))
        for step in range(changes_since - 1):
            change(first, other, step / 100)
    for service in (first, second):
        assert ok(served(service, path))["threshold"] == 0.9
        assert served(service, path, key["key"]).status_code == 401
        assert served(service, other, lost_key["key"]).status_code == 401


def test_traffic_of_a_revision_that_a_restore_lost_stays_out_of_the_one_that_takes_its_number(start_service):
    service = start_service(**NO_TRAINER)
    path = new_deployment(service.client)
    with restored_afterwards(service):
        change(service, path, 0.1)
        ok(insist(lambda: service.client.post(f"{path}/predict", json=ONE_ROW | {"ids": ["lost"]})))
    assert change(service, path, 0.9)["revision"] == 2
    assert ok(served(service, path))["predictions"] == [0]
    seen = eventually(
        lambda: (found := ok(insist(lambda: service.client.get(f"{path}/traffic"))))["rows"] and found
    )
    assert (seen["rows"], seen["flagged"]) == (1, 0)
    assert service.client.get(f"{path}/predictions/lost").status_code == 404


def test_a_worker_that_falls_behind_the_log_drops_what_it_keeps(victim, deployment, beside):
    other = beside("serve")
    ok(served(other, deployment))
    with database_of(victim) as database:
        with database.write():
            other.children("worker")[0].suspend()
        with paused(other.children("worker")):
            change(victim, deployment, 0.8)
            with database.write() as connection:
                for count in range(1001):
                    announce(connection, "key", str(count))
    assert ok(served(other, deployment))["threshold"] == 0.8


@pytest.mark.parametrize("isolation", ["repeatable read", "serializable"])
def test_no_answer_is_stale_under_any_default_isolation(tmp_path, postgres, isolation):
    psycopg = pytest.importorskip("psycopg")
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(
            f"ALTER DATABASE {make_url(url).database} SET default_transaction_isolation = '{isolation}'"
        )

    def change_and_ask(path):
        with Client(service.url, service.key) as client:
            for step in range(40):
                ok(client.patch(path, json={"threshold": step / 100}))
                assert client.predict(path, [[0]])["threshold"] == step / 100

    with (
        Service(tmp_path / "data", database_url=url, workers=2, **NO_TRAINER) as service,
        ThreadPoolExecutor(4) as pool,
    ):
        list(pool.map(change_and_ask, [new_deployment(service.client) for _ in range(4)]))
