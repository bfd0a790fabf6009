"""Loads that a careless or unlucky caller could put on a worker.

Each is a function that sets its scene, and gives the steps that its callers then repeat side by side.
"""

import itertools
import time

import httpx
import numpy as np
import orjson

from benchmarks.stalls.scenes import linear_model, with_labels
from tests.support.faults import ENDLESS, connect, head, new_deployment, new_order
from tests.support.service import eventually, ok

WIDE = 20_000


def posting(path, body, *statuses):
    content = orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)
    return lambda client: expect(client.post(path, content=content), *statuses)


def expect(response, *statuses):
    if response.status_code not in statuses:
        raise RuntimeError(f"{response.request.url} answered {response.status_code}: {response.text[:300]}")
    if response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
        time.sleep(float(response.headers["retry-after"]))


def nothing(service):
    """No load"""
    return []


def null_labels(service):
    """4 callers send feedback with 400,000 null labels"""
    body = {"ids": ["a"], "labels": [None] * 400_000}
    return [posting(f"{new_deployment(service.client)}/feedback", body, 422)] * 4


def float_ids(service):
    """4 callers predict with 500,000 ids like `17.0`"""
    body = {"instances": [[1]] * 500_000, "ids": [17.0] * 500_000}
    return [posting(f"{new_deployment(service.client)}/predict", body, 422)] * 4


def traffic_reads(service):
    """16 callers read `traffic` over 2.5 million labels"""
    path = with_labels(service, 2_500_000)
    return [lambda client: expect(client.get(f"{path}/traffic"), 200)] * 16


def slow_rules(service):
    """4 callers set a rule on 200,000 labels"""
    path = with_labels(service, 200_000)
    rule = {"rule": {"maximize": "f1", "on": "feedback"}}
    return [lambda client: expect(client.patch(path, json=rule), 200, 409)] * 4


def single_labels(service):
    """64 callers send one label each to a model of 20,000 inputs"""
    api = service.client
    path = api.deploy(ok(api.post("/v1/models", json=linear_model(WIDE))))
    api.predict(path, [[0] * WIDE], ids=["a"])
    return [posting(f"{path}/feedback", {"ids": ["a"], "labels": [1]}, 200)] * 64


def large_feedback(service):
    """4 callers send 100,000 labels each"""
    body = {"ids": [f"{at:012}" for at in range(100_000)], "labels": [0, 1] * 50_000}
    return [posting(f"{with_labels(service, 100_000)}/feedback", body, 200)] * 4


def large_import(service):
    """A softmax of 12,000 × 200 is imported, read and asked"""
    content = orjson.dumps(linear_model(12_000, 200))

    def step(client):
        path = f"/v1/models/{ok(client.post('/v1/models', content=content), 201)['id']}"
        client.predict(path, [[0] * 12_000])
        with client.stream("GET", path) as document:
            sum(map(len, document.iter_raw()))
        ok(client.delete(path))

    return [step]


def wide_promotions(service):
    """20 wide models are promoted in turn, one is deployed 30 times, and all are listed"""
    api = service.client
    models = [ok(api.post("/v1/models", json=linear_model(WIDE)))["id"] for _ in range(20)]
    turns = itertools.cycle(models)
    path, *copies = (api.deploy({"id": models[0]}) for _ in range(31))
    row = [[0] * WIDE]

    def promote(client):
        ok(client.patch(path, json={"model": next(turns), "threshold": 0.5}))
        client.predict(path, row)

    return [
        promote,
        lambda client: [client.predict(copy, row) for copy in copies],
        lambda client: ok(client.get("/v1/deployments")),
    ]


def slow_readers(service):
    """12 slow readers ask 200 classes for 40,000 rows, and 12 for the 6,000 that are allowed"""
    api = service.client
    path = api.deploy(ok(api.post("/v1/models", json=linear_model(1, 200))))

    def reading(rows):
        body = orjson.dumps({"instances": [[0.5]] * rows})

        def step(_):
            with connect(service) as connection:
                connection.sendall(head(service, f"{path}/predict", len(body)) + body)
                for _ in range(10 if connection.recv(4096).startswith(b"HTTP/1.1 200") else 1):
                    time.sleep(0.3)

        return step

    return [reading(40_000), reading(6000)] * 12


def huge_header(service):
    """2 callers with no key send a header of 100 MB"""
    request = b"GET /healthz HTTP/1.1\r\nX-Long: " + b"a" * 100_000_000 + b"\r\n\r\n"

    def step(_):
        with connect(service) as connection:
            connection.sendall(request)
            if not connection.recv(100).startswith(b"HTTP/1.1 431"):
                raise RuntimeError("the header was taken")

    return [step] * 2


def cancelled_fits(service):
    """Fits are started and cancelled, beside uploads"""
    order = new_order(service.client) | ENDLESS

    def fit(client):
        job = f"/v1/jobs/{ok(client.post('/v1/jobs', json=order))['id']}"
        eventually(lambda: ok(client.get(job))["progress"], 60)
        ok(client.post(f"{job}/cancel"))

    return [fit, lambda client: client.upload("x,y\n1,2\n3,4\n")]


def id_flood(service):
    """4 callers flood the traffic buffer with ids"""
    ids = [f"{at:036}" for at in np.random.default_rng(0).permutation(20_000)]
    return [
        posting(f"{new_deployment(service.client)}/predict", {"instances": [[1]] * len(ids), "ids": ids}, 200)
    ] * 4


def deletion(service):
    """A deployment of 2.5 million ids has just been deleted"""
    ok(service.client.delete(with_labels(service, 2_500_000)))
    return []


LOADS = [
    nothing,
    null_labels,
    float_ids,
    traffic_reads,
    slow_rules,
    single_labels,
    large_feedback,
    large_import,
    wide_promotions,
    slow_readers,
    huge_header,
    cancelled_fits,
    id_flood,
    deletion,
]
