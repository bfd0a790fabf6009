"""Rows held in memory, read again from Parquet on each pass, or spread over a real Dask cluster."""

import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from tests.app.training.documents import assert_same_inputs, by_term, customers
from tests.app.training.orders import orders
from tests.support.postgres import free_port
from tests.support.service import eventually, ok

FEATURES, TARGETS = customers(3100)
FEATURES["age"][::11] = np.nan
FEATURES["plan"][2500:2600] = ["late"] * 100
ORDERS, _ = orders(3100)
MORE = {"years": 1 + np.arange(3100) % 3, "placed": ORDERS["placed"], "note": ORDERS["note"]}
# Sorted by class, so that most pieces hold one class alone.
TABLE = {
    name: np.asarray(values)[np.argsort(TARGETS["left"], kind="stable")]
    for name, values in (FEATURES | TARGETS | MORE).items()
}
JOBS = {
    "logistic": {"target": "left", "class_weight": "balanced", "interactions": [["age", "plan"]]},
    "softmax": {"target": "tier", "folds": 0},
    "lasso": {"target": "spend", "transforms": {"income": "log"}},
    "ridge": {"target": "spend", "terms": "auto", "monotone": {"income": "decreasing"}},
    "gamma": {"target": "income", "features": ["age", "plan"], "exposure": "years", "refit": True},
    "multilabel": {
        "target": ["left", "called"],
        "terms": "auto",
        "features": ["age", "placed", "note"],
        "folds": 0,
    },
}


def train(api, kind):
    return api.train(TABLE, kind=kind, **{"features": list(FEATURES), **JOBS[kind]})


def assert_same(model, expected):
    assert by_term(model, "standardized") == pytest.approx(
        by_term(expected, "standardized"), rel=1e-8, abs=1e-8
    )
    assert_same_inputs(model, expected)
    metric = "log_loss" if model["classes"] else "mse"
    for rows, metrics in expected["metrics"].items():
        assert not metrics or model["metrics"][rows][metric] == pytest.approx(metrics[metric], rel=1e-6)


@pytest.fixture(scope="module")
def in_memory(api):
    return {kind: train(api, kind) for kind in JOBS}


def test_reading_again_on_each_pass_changes_nothing(start_service, in_memory):
    api = start_service(max_in_memory_bytes=8 * 5 * 3100 - 1).client
    for kind, expected in in_memory.items():
        assert_same(train(api, kind), expected)


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, the scheduler, and its two workers."""
    distributed = pytest.importorskip("distributed")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    with ExitStack() as running:

        def dask(*arguments):
            command = [
                Path(sys.executable).with_name("dask"),
                *arguments,
                "--host",
                "127.0.0.1",
                "--no-dashboard",
            ]
            command += ["--dashboard-address", "127.0.0.1:0"]
            environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = running.enter_context(
                subprocess.Popen(command, env=environment, cwd=tmp_path, stderr=subprocess.DEVNULL)
            )
            running.callback(process.kill)
            return process

        dask("scheduler", "--port", str(port))
        workers = [dask("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
        client = running.enter_context(distributed.Client(address, timeout=60, set_as_default=False))
        client.wait_for_workers(2, timeout=60)
        yield address, client, workers


def test_a_cluster_gives_the_same_weights_while_any_worker_lives(start_service, in_memory, cluster):
    address, client, workers = cluster
    api = start_service(dask_scheduler=address, dask_timeout_seconds=10, max_in_memory_bytes=400_000).client

    def tasks_done():
        return list(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    def kill_during_a_fit(worker):
        request = {"dataset": api.upload(TABLE)["id"], "kind": "logistic", "features": list(FEATURES)}
        before, job = sum(tasks_done()), ok(api.post("/v1/jobs", json=request | JOBS["logistic"]))
        eventually(lambda: sum(tasks_done()) > before + 20)
        worker.kill()
        assert ok(api.get(f"/v1/jobs/{job['id']}"))["status"] == "running"
        return ok(api.get(f"/v1/jobs/{job['id']}?wait=120"))

    assert_same(train(api, "lasso"), in_memory["lasso"])
    assert min(tasks_done()) > 0

    job = kill_during_a_fit(workers[0])
    assert job["status"] == "succeeded", job["error"]
    assert_same(ok(api.get(f"/v1/models/{job['model']}")), in_memory["logistic"])

    job = kill_during_a_fit(workers[1])
    assert (job["status"], job["error"]["code"]) == ("failed", "cluster_unavailable")
    assert "no workers" in job["error"]["detail"]
