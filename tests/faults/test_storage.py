"""A locked database and a full disk: clear 503s or right answers, and recovery without a restart."""

import errno
import gzip
import shutil
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from tests.support.faults import (
    as_the_writer,
    await_attempt,
    database_of,
    ended,
    insist,
    new_deployment,
    new_order,
    paused,
)
from tests.support.service import Service, eventually, ok, refused


@contextmanager
def as_another_program(service):
    """Someone at a SQL prompt, who knows nothing of linserve's own lock."""
    with database_of(service) as database, database.read() as connection:
        lock = "BEGIN IMMEDIATE" if database.is_sqlite else "LOCK TABLE deployments IN EXCLUSIVE MODE"
        connection.exec_driver_sql(lock)
        yield


@pytest.mark.parametrize("locked", [as_the_writer, as_another_program])
def test_a_locked_database_refuses_changes_and_answers_predictions(victim, deployment, locked):
    with locked(victim):
        response = victim.client.patch(deployment, json={"threshold": 0.9})
        assert refused(response, 503)["code"] == "database_unavailable"
        assert response.headers["retry-after"]
        assert victim.client.predict(deployment, [[0]], ids=["meanwhile"])["threshold"] == 0.5
    assert ok(insist(lambda: victim.client.patch(deployment, json={"threshold": 0.9})))["revision"] == 2
    eventually(lambda: victim.client.get(f"{deployment}/predictions/meanwhile").is_success)


def test_a_finished_job_waits_out_a_locked_database(victim, order, beside):
    work = beside("work", fit_slots=1, lease_seconds=300, lock_timeout_seconds=1)
    with paused(eventually(lambda: work.children("runner"), 60)) as [runner]:
        job = ok(victim.client.post("/v1/jobs", json=order), 202)
        await_attempt(victim.client, job)
        with as_the_writer(victim):
            runner.resume()
            eventually(lambda: "job waits" in work.log.read_text(), 60)
    job = ended(victim.client, job)
    assert (job["status"], job["attempts"]) == ("succeeded", 1)


def fill(path, leaving=0):
    with (
        path.open("ab", buffering=0) as filler,
        pytest.raises(OSError, check=lambda e: e.errno == errno.ENOSPC),
    ):
        while True:
            filler.write(bytes(2**20))
    with path.open("ab") as filler:
        filler.truncate(path.stat().st_size - leaving)


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs Linux's mount namespaces")
def test_a_full_disk_stores_nothing_and_predictions_go_on(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = 'mount -t tmpfs -o size=16m none "$0" && exec "$@"'
    prefix = "unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk
    with Service(disk, prefix, admin_key="for-this-test-alone", fit_slots=1, upload_slots=1) as service:
        api, inside = service.client, Path(f"/proc/{service.process.pid}/root{disk}")
        deployment, order = new_deployment(api), new_order(api)
        numbers = np.random.default_rng(0).integers(0, 3, 200_000).cumsum()
        table = gzip.compress("\n".join(["n", *map(str, numbers)]).encode())

        # There is room for a job's row and for the request, but not for the files that they lead to.
        fill(inside / "filler", leaving=len(table) + 150_000)
        assert refused(api.post("/v1/datasets", content=table), 503)["code"] == "disk_full"
        fill(inside / "filler", leaving=150_000)
        assert ended(api, ok(api.post("/v1/jobs", json=order)))["error"]["code"] == "disk_full"
        batch = ok(api.post(f"{deployment}/batches", json={"dataset": order["dataset"]}))
        assert ended(api, batch)["error"]["code"] == "disk_full"
        eventually(lambda: not any((inside / "scratch").iterdir()))

        fill(inside / "filler")
        for response in (
            api.patch(deployment, json={"threshold": 0.9}),
            api.post("/v1/datasets", content="x,y\n1,2\n3,4\n"),
            api.post("/v1/jobs", json=order),
        ):
            assert refused(response, 503)["code"] == "disk_full"
        assert api.predict(deployment, [[0]], ids=["meanwhile"])["threshold"] == 0.5

        (inside / "filler").unlink()
        assert ok(api.patch(deployment, json={"threshold": 0.9}))["revision"] == 2
        assert api.upload(table)["rows"] == len(numbers)
        model = ended(api, ok(api.post("/v1/jobs", json=order)))["model"]
        eventually(lambda: api.get(f"{deployment}/predictions/meanwhile").is_success)
        assert len(list(inside.glob("datasets/*"))) == len(ok(api.get("/v1/datasets"))["items"]) == 2
        assert [path.name for path in inside.glob("models/*")] == [model]
