"""Greedy jobs, long queues, many clients, and clients that stall or vanish."""

import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.support.faults import ENDLESS, NO_TRAINER, ONE_ROW, connect, head, insist, scratch
from tests.support.service import Service, eventually, ok, refused


@pytest.mark.parametrize(
    ("cap", "code", "named"),
    [
        ({"job_seconds": 0.3}, "time_limit", "LINSERVE_JOB_SECONDS"),
        ({"job_memory_bytes": "40MiB"}, "memory_limit", "LINSERVE_JOB_MEMORY_BYTES"),
    ],
)
def test_a_fit_past_a_cap_fails_with_that_cause(victim, order, deployment, beside, cap, code, named):
    def has_failed():
        assert victim.client.predict(deployment, [[0]])["predictions"] == [1]
        return ok(victim.client.get(path))["error"]

    beside("work", fit_slots=1, **cap)
    path = victim.client.post("/v1/jobs", json=order | ENDLESS).headers["location"]
    error = eventually(has_failed, 60)
    assert error["code"] == code
    assert named in error["detail"]
    assert ok(victim.client.get(path))["attempts"] == 1
    eventually(lambda: not scratch(victim))


def test_a_full_queue_answers_429_and_still_takes_uploads(victim, order):
    def cancel(job):
        ok(victim.client.post(f"/v1/jobs/{job['id']}/cancel"))

    waiting = [ok(victim.client.post("/v1/jobs", json=order), 202) for _ in range(3)]
    response = victim.client.post("/v1/jobs", json=order)
    assert refused(response, 429)["code"] == "queue_full"
    assert int(response.headers["retry-after"]) > 0
    victim.client.upload("x,y\n1,2\n3,4\n")
    cancel(waiting.pop())
    for job in (*waiting, ok(victim.client.post("/v1/jobs", json=order), 202)):
        cancel(job)


def test_200_jobs_add_no_series_to_the_metrics(victim, order):
    def series_after(jobs):
        for _ in range(jobs):
            job = ok(victim.client.post("/v1/jobs", json=order), 202)
            ok(victim.client.post(f"/v1/jobs/{job['id']}/cancel"))
        lines = victim.client.get("/metrics").text.splitlines()
        return {line.rpartition(" ")[0] for line in lines if "job" in line}

    few = series_after(1)
    assert few
    assert series_after(200) == few


def test_a_hundred_requests_at_once_share_a_small_pool(victim, deployment):
    def call(number):
        if number % 4:
            return ok(insist(lambda: victim.client.get(f"{deployment}/revisions")))
        return ok(insist(lambda: victim.client.patch(deployment, json={"threshold": number / 101})))

    with ThreadPoolExecutor(100) as pool:
        answers = list(pool.map(call, range(100)))
    assert sorted(answer["revision"] for answer in answers[::4]) == list(range(2, 27))


def test_clients_that_stall_or_vanish_hold_nothing_for_long(victim, order, deployment, beside):
    server = beside("serve", client_timeout_seconds=1)
    [worker] = server.children("worker")

    def clients():
        port = int(server.url.rpartition(":")[2])
        return [each.raddr for each in worker.net_connections() if each.laddr.port == port and each.raddr]

    job = ok(victim.client.post("/v1/jobs", json=order), 202)
    rows = b'{"explain": true, "instances": [' + b"[1]," * 150_000 + b"[1]]}"
    stalls = [
        b"",
        b"GET /healthz HTTP/1.1\r\nHo",
        head(server, f"{deployment}/predict", 100) + b'{"instances"',
        head(server, "/v1/datasets", 10**6) + b"x,y\n1,2\n",
        head(server, f"{deployment}/predict", len(rows)) + rows,  # Which never reads its answer.
    ]
    with ExitStack() as open_:
        for sent in stalls:
            connection = open_.enter_context(connect(server))
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            connection.sendall(sent)
        with connect(server) as vanishing:
            vanishing.sendall(stalls[3])
        with connect(server) as waiting:
            waiting.sendall(head(server, f"/v1/jobs/{job['id']}?wait=3600", 0).replace(b"POST", b"GET"))
            ok(insist(lambda: server.client.post(f"{deployment}/predict", json=ONE_ROW)))
            # Only the one that waits for the server is spared.
            eventually(lambda: clients() == [waiting.getsockname()] and not scratch(victim), 60)
    # A request is counted once it has been let go.
    eventually(lambda: 'route="/v1/jobs/{id}"' in insist(lambda: server.client.get("/metrics")).text)
    ok(victim.client.post(f"/v1/jobs/{job['id']}/cancel"))


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux's mount namespaces")
def test_thread_counts_follow_a_containers_quota(tmp_path):
    # What a container with one CPU finds there, in a mount namespace that only this service sees.
    quota = 'mount -t tmpfs none /sys/fs/cgroup && echo 100000 100000 > /sys/fs/cgroup/cpu.max && exec "$@"'
    prefix = "unshare", "--map-root-user", "--mount", "sh", "-c", quota, "sh"
    with Service(tmp_path / "data", prefix, **NO_TRAINER | {"workers": None, "fit_slots": 1}) as service:
        [worker], [runner] = service.children("worker"), eventually(lambda: service.children("runner"), 60)
        for pool in ("OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
            assert worker.environ()[pool] == runner.environ()[pool] == "1"
        assert runner.nice() >= min(psutil.Process().nice() + 1, 19)
