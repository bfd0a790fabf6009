"""A request that is repeated under one Idempotency-Key has its effect once."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.faults import MODEL, NO_TRAINER, connect, head, new_deployment
from tests.support.service import eventually, ok, refused

CSV = b"x,y\n1,2\n3,4\n"


@pytest.fixture
def once():
    return {"Idempotency-Key": secrets.token_hex(8)}


def test_an_upload_makes_one_dataset(service, api, once):
    def upload(_):
        with service.client_with(service.key) as client:
            return ok(client.post("/v1/datasets", content=CSV, headers=once), 201)["id"]

    with ThreadPoolExecutor(4) as pool:
        assert len({*pool.map(upload, range(4)), upload(4)}) == 1
    other = api.post("/v1/datasets", content=CSV.replace(b"4", b"5"), headers=once)
    assert refused(other)["code"] == "idempotency_key_reused"


def test_an_upload_whose_client_left_can_be_sent_again(start_service, once):
    idle = start_service(**NO_TRAINER)

    def statuses():
        return [job["status"] for job in ok(idle.client.get("/v1/jobs?type=upload"))["items"]]

    with connect(idle) as leaving:
        key = f"\r\nIdempotency-Key: {once['Idempotency-Key']}\r\n".encode()
        leaving.sendall(head(idle, "/v1/datasets", len(CSV)).replace(b"\r\n", key, 1) + CSV)
        eventually(statuses)
    eventually(lambda: statuses() == ["cancelled"])
    assert ok(start_service().client.post("/v1/datasets", content=CSV, headers=once), 201)["rows"] == 2


def test_an_import_makes_one_model(api, once):
    first, second = (ok(api.post("/v1/models", json=MODEL, headers=once), 201) for _ in range(2))
    assert first == second != ok(api.post("/v1/models", json=MODEL), 201)


def test_a_prediction_logs_each_id_once(api, once):
    path = new_deployment(api)
    request = {"instances": [[1], [-1], [-2], [-3]], "ids": ["a", "b", "c", "c"]}

    def coverage():
        sides = ok(api.get(f"{path}/traffic"))["feedback"]["coverage"]
        return [(side["labelled"], side["logged"]) for side in (sides["flagged"], sides["unflagged"])]

    for _ in range(2):
        ok(api.post(f"{path}/predict", json=request, headers=once))
    ok(api.post(f"{path}/feedback", json={"ids": ["a", "b", "c"], "labels": [1, 0, 0]}))
    ok(api.post(f"{path}/predict", json=request, headers=once))
    assert coverage() == [(1, 1), (2, 2)]
    ok(api.post(f"{path}/predict", json=request, headers={"Idempotency-Key": "another"}))
    assert coverage() == [(1, 2), (2, 4)]
