"""Once a change is acknowledged, no request that starts later sees the old state."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

from tests.support.service import Client, eventually, ok, refused

TABLE = {"x": np.linspace(-3, 3, 40), "y": [0, 0, 0, 1] * 5 + [1, 1, 1, 0] * 5}
ROWS = [[x] for x in np.linspace(-6, 6, 9).tolist()]


@pytest.fixture
def replicas(start_service):
    return start_service(workers=2), start_service(workers=1, fit_slots=0, upload_slots=0)


def fresh(service, key=None):
    """A new connection, which may land on any worker."""
    return Client(service.url, key or service.key)


def test_no_answer_is_stale_on_any_worker_of_any_server(replicas):
    admin = replicas[0].client
    model = admin.train(TABLE, "y", "logistic")
    path = admin.deploy(model)
    thresholds, acknowledged, done = {1: 0.5}, [1], threading.Event()

    asked_after = set()

    def ask(service):
        answers = []
        with fresh(service) as client:
            while not done.is_set():
                floor = acknowledged[-1]
                answers.append((floor, client.predict(path, ROWS)))
                asked_after.add(floor)
        return answers

    with ThreadPoolExecutor(6) as pool:
        askers = [pool.submit(ask, replicas[at % 3 // 2]) for at in range(6)]
        try:
            for step, threshold in enumerate(np.random.default_rng(0).random(30).tolist()):
                revision = ok(replicas[step % 2].client.patch(path, json={"threshold": threshold}))[
                    "revision"
                ]
                thresholds[revision] = threshold
                acknowledged.append(revision)
                eventually(lambda: acknowledged[-1] in asked_after)
        finally:
            done.set()
    answers = [answer for asker in askers for answer in asker.result()]
    assert len({answer["revision"] for _, answer in answers}) > 10
    for floor, answer in answers:
        assert answer["revision"] >= floor
        assert answer["threshold"] == thresholds[answer["revision"]]
        assert answer["predictions"] == [int(p >= answer["threshold"]) for _, p in answer["probabilities"]]

    # The same holds for a key, and for a name that is deleted and used again.
    key = ok(admin.post("/v1/keys", json={"name": "app", "role": "predict"}))
    clients = [fresh(service, key["key"]) for service in replicas for _ in range(4)]
    assert {client.predict(path, ROWS)["revision"] for client in clients} == {31}
    ok(admin.delete(path))
    admin.deploy(model, path.rsplit("/")[-1], threshold=0.125)
    assert {client.predict(path, ROWS)["threshold"] for client in clients} == {0.125}
    ok(admin.delete(f"/v1/keys/{key['id']}"))
    for client in clients:
        refused(client.post(f"{path}/predict", json={"instances": ROWS}), 401)
        client.close()


def test_an_acknowledged_change_survives_sigkill(start_service):
    first = start_service()
    path = first.client.deploy(first.client.train(TABLE, "y", "logistic"))
    before = first.client.predict(path, ROWS)
    supervisor = psutil.Process(first.process.pid)
    family = [supervisor, *supervisor.children(recursive=True)]
    ok(first.client.patch(path, json={"threshold": 0.3}))
    for process in family:
        process.kill()
    after = start_service().client.predict(path, ROWS)
    assert (after["threshold"], after["revision"]) == (0.3, 2)
    assert after["probabilities"] == before["probabilities"]
