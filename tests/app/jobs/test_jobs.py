import os
import subprocess
import sys

import pytest

from app.core.settings import Settings
from app.jobs.runner_process import RunnerProcess
from tests.support.faults import ENDLESS, new_deployment, new_order
from tests.support.service import Client, eventually, ok, refused


@pytest.fixture(scope="module")
def order(api):
    return new_order(api)


def test_a_job_is_accepted_at_once_and_can_be_awaited(api, order):
    response = api.post("/v1/jobs", json=order)
    assert (
        ok(response, 202).items() >= {"status": "queued", "progress": 0, "model": None, "error": None}.items()
    )
    job = ok(api.get(response.headers["location"], params={"wait": 60}))
    assert (job["status"], job["progress"]) == ("succeeded", 1)
    assert ok(api.get("/v1/jobs"))["items"][0] == job
    assert ok(api.post(f"/v1/jobs/{job['id']}/cancel")) == job


def test_an_idempotency_key_makes_a_retry_safe(api, order):
    once = {"Idempotency-Key": "monthly-2027-01"}
    first, second = (ok(api.post("/v1/jobs?wait=60", json=order, headers=once)) for _ in range(2))
    assert first == second
    refused(api.post("/v1/jobs", json=order | {"C": 2}, headers=once), 422, first["id"])


def test_cancelling_frees_the_trainer_and_uploads_never_wait(service, api, order):
    running, waiting = (ok(api.post("/v1/jobs", json=order | ENDLESS))["id"] for _ in range(2))
    eventually(lambda: ok(api.get(f"/v1/jobs/{running}"))["status"] == "running")
    assert api.upload("x,y\n1,2\n3,4\n")["rows"] == 2
    assert ok(api.get(f"/v1/jobs/{running}", params={"wait": 0.05}))["status"] == "running"
    refused(api.delete(f"/v1/datasets/{order['dataset']}"), 409, "job_")
    key = ok(api.post("/v1/keys", json={"name": "ops", "role": "operate"}))["key"]
    with service.client_with(key) as ops:
        refused(ops.post(f"/v1/jobs/{running}/cancel"), 403)
    for id in (waiting, running):
        assert ok(api.post(f"/v1/jobs/{id}/cancel"))["status"] == "cancelled"
    assert ok(api.post("/v1/jobs?wait=60", json=order), 200)["status"] == "succeeded"
    assert ok(api.get(f"/v1/jobs/{running}"))["model"] is None


def test_a_key_that_may_not_start_a_batch_may_not_cancel_one(start_service):
    service = start_service(fit_slots=0)
    api = service.client
    request = {"dataset": api.upload("x\n1\n2\n")["id"]}
    keys = {
        role: ok(api.post("/v1/keys", json={"name": role, "role": role}))["key"]
        for role in ("train", "operate")
    }
    with service.client_with(keys["operate"]) as operator, Client(service.url, keys["train"]) as trainer:
        job = ok(operator.post(f"{new_deployment(api)}/batches", json=request), 202)
        refused(trainer.post(f"/v1/jobs/{job['id']}/cancel"), 403, "operate")
        assert ok(operator.post(f"/v1/jobs/{job['id']}/cancel"))["status"] == "cancelled"


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's scheduling policies")
def test_a_fit_runs_at_a_priority_that_gets_a_real_share_of_a_busy_core(server):
    api = server.client
    job = ok(api.post("/v1/jobs", json=new_order(api) | ENDLESS), 202)
    eventually(lambda: ok(api.get(f"/v1/jobs/{job['id']}"))["progress"], 60)
    for runner in server.children("runner"):
        assert runner.nice() <= os.nice(0) + 2
        assert {os.sched_getscheduler(thread.id) for thread in runner.threads()} == {os.SCHED_OTHER}
    ok(api.post(f"/v1/jobs/{job['id']}/cancel"))


def test_killing_a_child_does_not_wait_for_it_to_end(tmp_path, monkeypatch):
    child = RunnerProcess("app.runtime.runner", Settings(data_dir=tmp_path))
    with monkeypatch.context() as patch:
        patch.setattr(subprocess.Popen, "wait", lambda *_: pytest.fail("the trainer would be held up"))
        child.kill()
    eventually(child.has_ended)
