"""SIGKILL of each kind of process, in the middle of a fit, an upload or a stream of threshold changes."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.support.faults import (
    ENDLESS,
    ONE_ROW,
    as_the_writer,
    await_attempt,
    await_deaths,
    connect,
    ended,
    family,
    head,
    insist,
    kill,
    paused,
    scratch,
)
from tests.support.service import Client, eventually, ok


def listed(service, collection, **filters):
    response = insist(lambda: service.client.get(f"/v1/{collection}", params={"limit": 1000, **filters}))
    return {item["id"] for item in ok(response)["items"]}


def folders(service, shelf):
    return {path.name for path in service.data_dir.glob(f"{shelf}/*")}


def holds_the_result(service, job):
    """Its runner has written the job's files, and has only the commit left to do."""
    with suppress(FileNotFoundError):
        return any((folder / ".maker").read_text() == job["id"] for folder in scratch(service))


@pytest.mark.parametrize("role", ["runner", "trainer", "supervisor"])
def test_an_interrupted_fit_makes_one_model(victim, order, beside, role):
    models, files = listed(victim, "models"), folders(victim, "models")
    work = beside("work", fit_slots=1)
    with paused(eventually(lambda: work.children("runner"), 60)) as [runner]:
        job = ok(victim.client.post("/v1/jobs", json=order), 202)
        await_attempt(victim.client, job)
        with as_the_writer(victim):
            runner.resume()
            eventually(lambda: holds_the_result(victim, job), 60)
            processes = dict(zip(["supervisor", "trainer", "runner"], family(work), strict=True))
            kill([processes[role]])
            await_deaths([runner])
    if role == "supervisor":
        await_deaths(processes.values())
        beside("work", fit_slots=1)

    job = ended(victim.client, job)
    assert job["status"] == "succeeded", job["error"]
    assert listed(victim, "models") - models == folders(victim, "models") - files == {job["model"]}
    ok(victim.client.get(f"/v1/models/{job['model']}/curve"))  # Which reads the model's files.
    eventually(lambda: not scratch(victim))


def test_a_job_that_keeps_dying_is_given_up(victim, order, beside):
    work = beside("work", fit_slots=1, job_attempts=2)
    job = ok(victim.client.post("/v1/jobs", json=order | ENDLESS), 202)
    for attempt in (1, 2):
        await_attempt(victim.client, job, attempt)
        kill(work.children("runner"))
    job = ended(victim.client, job)
    assert (job["status"], job["attempts"], job["error"]["code"]) == ("failed", 2, "job_crashed")


@pytest.mark.parametrize("role", ["runner", "trainer"])
def test_an_upload_outlives_the_process_that_reads_it(victim, role):
    before = listed(victim, "datasets")
    with ThreadPoolExecutor() as pool:
        with paused(eventually(lambda: victim.children("runner"), 60)) as runners:
            upload = pool.submit(victim.client.upload, "x,y\n1,2\n3,4\n")
            eventually(lambda: listed(victim, "jobs", type="upload", status="running"), 60)
            kill(victim.children(role))
        await_deaths(runners)
        assert upload.result()["rows"] == 2
    assert listed(victim, "datasets") == folders(victim, "datasets") == before | {upload.result()["id"]}
    eventually(lambda: not scratch(victim))


def change_until_cut_off(service, path, acknowledged):
    with Client(service.url, service.key) as client, suppress(httpx.TransportError):
        for step in itertools.count():
            response = client.patch(path, json={"threshold": step % 97 / 100})
            if response.status_code != 503:
                acknowledged[ok(response)["revision"]] = step % 97 / 100


@pytest.mark.parametrize("role", ["worker", "supervisor"])
def test_a_kill_loses_no_acknowledged_change_and_leaves_no_half_upload(victim, deployment, beside, role):
    server = victim if role == "worker" else beside("serve")
    datasets, acknowledged = listed(victim, "datasets"), {}
    with connect(server) as uploader, ThreadPoolExecutor() as pool:
        uploader.sendall(head(server, "/v1/datasets", 10**6) + b"x,y\n" + b"1,2\n" * 1000)
        eventually(lambda: scratch(victim))
        changes = pool.submit(change_until_cut_off, server, deployment, acknowledged)
        eventually(lambda: len(acknowledged) > 10 or changes.done())
        processes = family(server)
        kill(server.children("worker") if role == "worker" else processes[:1])
        uploader.close()
        if role == "supervisor":
            await_deaths(processes)
            with pytest.raises(ConnectionRefusedError):
                connect(server)
        changes.result()

    history = ok(insist(lambda: victim.client.get(f"{deployment}/revisions", params={"limit": 1000})))[
        "items"
    ]
    stored = {revision["revision"]: revision["threshold"] for revision in history}
    assert stored.items() >= acknowledged.items()
    assert list(stored) == list(range(len(stored), 0, -1))
    answer = ok(victim.client.post(f"{deployment}/predict", json=ONE_ROW))
    assert (answer["revision"], answer["threshold"]) == max(stored.items())
    eventually(lambda: not scratch(victim))
    assert listed(victim, "datasets") == datasets


def test_a_broken_installation_is_not_blamed_on_the_job(victim, order, beside, tmp_path, monkeypatch):
    (tmp_path / "polars.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    job = ok(victim.client.post("/v1/jobs", json=order), 202)
    beside("work", fit_slots=1)
    job = ended(victim.client, job)
    assert (job["attempts"], job["error"]["status"]) == (1, 500)
    assert "could not start" in job["error"]["detail"]
