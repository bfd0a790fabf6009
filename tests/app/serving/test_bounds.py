"""One request can take only so much of a worker. The benchmarks measure how long the others then wait."""

import asyncio
import json
from contextlib import ExitStack

import numpy as np
import pytest
from pydantic import ValidationError

from app.deployments.schemas import Change
from app.keys.schemas import KeyRequest
from app.monitoring.schemas import Feedback
from app.registry.exchange.schemas import Exported, Fitted
from app.serving.cache import Cache, Cached
from app.serving.protocols.open_inference import InferRequest
from app.serving.schemas import PredictRequest
from app.training.schemas import TrainingRequest
from tests.support.faults import NO_TRAINER, connect, head, new_deployment
from tests.support.service import eventually, ok, refused

MANY = 10_000
NULLS = [None] * MANY
UNKNOWN = dict.fromkeys(map(str, range(MANY)))


def softmax(inputs, classes):
    weights = np.random.default_rng(0).normal(size=(classes, inputs))
    return {
        "kind": "softmax",
        "inputs": [f"x{at}" for at in range(inputs)],
        "coefficients": weights.tolist(),
        "intercept": [0.0] * classes,
        "classes": list(range(classes)),
    }


@pytest.mark.parametrize(
    ("schema", "body"),
    [
        (Feedback, {"ids": NULLS, "labels": NULLS}),
        (Feedback, {"ids": [1], "labels": [NULLS]}),
        (PredictRequest, {"instances": NULLS, "ids": [17.0] * MANY}),
        (PredictRequest, {"instances": [[1]], **UNKNOWN}),
        (InferRequest, {"inputs": [{}] * MANY, "outputs": NULLS}),
        (InferRequest, {"inputs": [{"name": "x", "datatype": "FP64", "shape": NULLS}]}),
        (Change, {"threshold": UNKNOWN, "rule": {"costs": {"a": UNKNOWN}}}),
        (Change, {"rule": {"a": {"maximize": "f1", **UNKNOWN}, **UNKNOWN}}),
        (KeyRequest, {"name": "a", "role": "predict", "deployments": NULLS}),
        (TrainingRequest, {"features": NULLS, "interactions": [NULLS] * 3, "transforms": UNKNOWN, **UNKNOWN}),
        (Fitted, {"inputs": NULLS, "coefficients": [NULLS] * 3, "classes": NULLS}),
        (Exported, {"model": {"encoder": {"inputs": NULLS}, "weights": [NULLS], "intercept": NULLS}}),
    ],
)
def test_validation_stops_at_the_first_faults(schema, body):
    with pytest.raises(ValidationError) as faults:
        schema.model_validate(body)
    assert faults.value.error_count() < 60


def test_a_body_of_very_many_arrays_is_refused_before_it_is_parsed(api):
    body = b'{"instances": [' + b"[]," * 700_000 + b"[]]}"
    refused(api.post(f"{new_deployment(api)}/predict", content=body), 413, "600,000 arrays")


def test_a_bulky_request_gets_the_answer_of_its_rows_alone(api):
    path = api.deploy(ok(api.post("/v1/models", json=softmax(2, 200))))
    rows = np.random.default_rng(1).normal(size=(3000, 2)).tolist()
    assert api.predict(path, rows)["probabilities"][-2:] == api.predict(path, rows[-2:])["probabilities"]
    refused(api.post(f"{path}/predict", json={"instances": [[0, 0]] * 40_000}), 413, "rows a request")


def test_slow_readers_hold_only_so_many_bytes_and_small_requests_still_pass(start_service):
    service = start_service(max_in_flight_bytes="40MiB", **NO_TRAINER)
    api = service.client
    path = api.deploy(ok(api.post("/v1/models", json=softmax(1, 200))))
    large = {"instances": [[0.1]] * 3500}
    body = json.dumps(large).encode()
    with ExitStack() as readers:
        for _ in range(2):
            reader = readers.enter_context(connect(service))
            reader.sendall(head(service, f"{path}/predict", len(body)) + body)
            assert reader.recv(12) == b"HTTP/1.1 200"
        turned_away = api.post(f"{path}/predict", json=large)
        assert (refused(turned_away, 503)["code"], turned_away.headers["retry-after"]) == ("busy", "1")
        refused(api.post(f"{path}/feedback", content=b" " * 8_000_000), 503, "IN_FLIGHT")
        ok(api.patch(path, json={"threshold": 0.3}))
        assert api.predict(path, [[0.1]])["threshold"] == 0.3
    eventually(lambda: api.post(f"{path}/predict", json=large).is_success)
    assert ok(api.get(f"{path}/traffic"))["rows"] == 3 * 3500 + 1


def test_a_large_import_is_a_job_with_a_small_answer(api):
    document = softmax(2500, 200)
    answer = api.post("/v1/models", json=document)
    model = ok(answer, 201)
    assert len(answer.content) < 1_000_000 < 8 * 2**20 < len(answer.request.content)
    assert [notice["code"] for notice in model["warnings"]] == ["coefficients_left_out"]
    job = ok(api.get("/v1/jobs", params={"type": "import"}))["items"][0]
    assert (job["model"], job["attempts"]) == (model["id"], 1)
    whole = ok(api.get(f"/v1/models/{model['id']}"))
    estimates = np.array([each["estimate"] for each in whole["coefficients"]]).reshape(200, -1)
    assert (estimates[:, 1:] == document["coefficients"]).all() and not whole["warnings"]


def test_a_large_import_is_under_a_jobs_caps(start_service):
    api = start_service(job_memory_bytes="1MiB").client
    assert refused(api.post("/v1/models", json=softmax(2500, 200)))["code"] in (
        "memory_limit",
        "invalid_model",
    )
    assert ok(api.get("/v1/jobs?type=import"))["items"][0]["status"] == "failed"


def test_the_many_coefficients_of_a_trained_model_lie_in_its_folder(service, api):
    rng = np.random.default_rng(0)
    table = {"level": [f"l{at % 900}" for at in range(4500)], "y": rng.integers(0, 30, 4500)}
    model = api.train(table, "y", "softmax", features=["level"], folds=0, test_size=0)
    assert len(model["coefficients"]) == 901 * 30
    assert (service.data_dir / "models" / model["id"] / "coefficients.json").exists()


def test_deployments_answer_from_a_cache_too_small_for_their_models(start_service):
    api = start_service(model_cache_bytes=1, **NO_TRAINER).client
    paths = [api.deploy(ok(api.post("/v1/models", json=softmax(2, classes)))) for classes in (3, 4, 5)]
    assert [len(api.predict(path, [[0, 0]])["classes"]) for path in paths * 2] == [3, 4, 5] * 2


def test_the_cache_evicts_the_least_recently_used_and_spares_a_model_in_use():
    async def fill():
        async def keep(subject, size, *needs):
            async def make():
                return Cached(subject, size, needs)

            await cache.load(subject, make)

        await keep("served", 10**6)
        await keep("deployment", 0, "served")
        for name in "abc":
            await keep(name, 10**6)
            cache.get("deployment")
        kept = [[name for name in ("served", "a", "b", "c") if cache.get(name)]]
        cache.drop("deployment")
        await keep("d", 10**6)
        return [*kept, [name for name in ("served", "b", "c", "d") if cache.get(name)]]

    cache = Cache(3_500_000)
    assert asyncio.run(fill()) == [["served", "b", "c"], ["b", "c", "d"]]
