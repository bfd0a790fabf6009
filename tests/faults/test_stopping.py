"""SIGTERM and SIGSTOP."""

import http.client
import json
import signal

import httpx

from tests.support.faults import (
    ENDLESS,
    ONE_ROW,
    as_the_writer,
    await_attempt,
    connect,
    ended,
    family,
    head,
    insist,
    is_dead,
    paused,
    scratch,
)
from tests.support.service import eventually, ok


def read_answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.load(response)


def has_stopped_listening(service):
    try:
        connect(service).close()
    except ConnectionError:
        return True


def test_sigterm_drains_requests_flushes_the_log_and_hands_jobs_back(victim, order, deployment, beside):
    server = beside("serve", fit_slots=1)
    job = ok(victim.client.post("/v1/jobs", json=order | ENDLESS), 202)
    await_attempt(victim.client, job)
    eventually(lambda: scratch(victim), 60)
    processes, body = family(server), json.dumps(ONE_ROW | {"ids": ["the last"]}).encode()
    with connect(server) as slow:
        # The 100 Continue proves that the request is under way.
        start = head(server, f"{deployment}/predict", len(body))
        slow.sendall(start.replace(b"\r\n", b"\r\nExpect: 100-continue\r\n", 1))
        assert slow.recv(100).startswith(b"HTTP/1.1 100")
        server.process.send_signal(signal.SIGTERM)
        eventually(lambda: has_stopped_listening(server))
        slow.sendall(body)
        status, answer = read_answer(slow)
    assert (status, answer["predictions"]) == (200, [1])
    assert server.process.wait(60) == 0
    assert all(map(is_dead, processes))

    ok(victim.client.get(f"{deployment}/predictions/the last"))
    job = ok(victim.client.get(f"/v1/jobs/{job['id']}"))
    assert (job["status"], job["attempts"]) == ("queued", 0)
    eventually(lambda: not scratch(victim))
    ok(victim.client.post(f"/v1/jobs/{job['id']}/cancel"))


def test_a_worker_paused_across_a_change_wakes_to_the_new_state(victim, deployment, beside):
    other = beside("serve")
    key = ok(victim.client.post("/v1/keys", json={"name": "app", "role": "predict"}))
    as_app = {"json": ONE_ROW, "headers": {"Authorization": f"Bearer {key['key']}"}}
    assert ok(other.client.post(f"{deployment}/predict", **as_app))["threshold"] == 0.5

    with as_the_writer(victim):  # So that it is not paused in the middle of a write of its own.
        other.children("worker")[0].suspend()
    with connect(other) as waiting:
        with paused(other.children("worker")):
            ok(insist(lambda: victim.client.patch(deployment, json={"threshold": 0.75})))
            ok(insist(lambda: victim.client.delete(f"/v1/keys/{key['id']}")))
            body = json.dumps(ONE_ROW).encode()
            waiting.sendall(head(other, f"{deployment}/predict", len(body)) + body)
        status, answer = read_answer(waiting)
    assert (status, answer["threshold"], answer["predictions"]) == (200, 0.75, [0])
    assert other.client.post(f"{deployment}/predict", **as_app).status_code == httpx.codes.UNAUTHORIZED


def test_a_paused_trainer_loses_its_job_and_cannot_store_it_later(victim, order, beside):
    def count_models():
        return len(ok(victim.client.get("/v1/models", params={"limit": 1000}))["items"])

    before, sleeper = count_models(), beside("work", fit_slots=1)
    with paused(eventually(lambda: sleeper.children("runner"), 60)) as [runner]:
        job = ok(victim.client.post("/v1/jobs", json=order), 202)
        await_attempt(victim.client, job)
        with as_the_writer(victim):
            sleeper.children("trainer")[0].suspend()
        with paused(sleeper.children("trainer")):
            beside("work", fit_slots=1)
            job = ended(victim.client, job)
            assert job["status"] == "succeeded"
            assert job["attempts"] > 1
            runner.resume()
            eventually(lambda: "job ended" in sleeper.log.read_text(), 60)
    assert ended(victim.client, job) == job
    assert count_models() == before + 1
    eventually(lambda: not scratch(victim))
