"""What is deleted gives its space back."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest

from app.core.database import WAL_BYTES
from tests.compatibility.stored import open_copy
from tests.support.faults import NO_TRAINER, new_deployment
from tests.support.service import Service, eventually, ok


@pytest.mark.system
def test_a_deleted_deployments_ids_and_a_slow_readers_log_leave_the_disk(tmp_path):
    with Service(tmp_path / "data", **NO_TRAINER) as service:
        api = service.client
        file, log = (service.data_dir / name for name in ("linserve.db", "linserve.db-wal"))
        path = new_deployment(api)
        with closing(sqlite3.connect(file)) as slow:
            slow.executescript("BEGIN; SELECT * FROM deployments")
            for request in range(6):
                ids = [f"{row:0200}-{request}" for row in range(8000)]
                api.predict(path, [[0]] * len(ids), ids=ids)
                eventually(lambda ids=ids: api.get(f"{path}/predictions/{ids[-1]}").is_success)
            assert log.stat().st_size > WAL_BYTES
        eventually(lambda: log.stat().st_size <= WAL_BYTES, 60)
        assert file.stat().st_size > 20_000_000
        ok(api.delete(path))
        eventually(lambda: file.stat().st_size < 5_000_000, 60)


def test_a_released_database_can_shrink_once_it_is_migrated(tmp_path):
    with closing(sqlite3.connect(open_copy(tmp_path) / "linserve.db")) as connection:
        assert connection.execute("PRAGMA auto_vacuum").fetchone() == (2,)


def test_an_evaluations_scores_go_with_its_model(service, api):
    dataset = api.upload({"x": np.arange(50.0), "y": np.arange(50.0) ** 2})
    models = [api.train(dataset, "y", "linear")["id"] for _ in range(2)]
    jobs = [
        ok(api.post(f"/v1/models/{id}/evaluate?wait=120", json={"dataset": dataset["id"]})) for id in models
    ]
    gone, kept = (service.data_dir / "jobs" / job["id"] for job in jobs)
    assert gone.exists()
    ok(api.delete(f"/v1/models/{models[0]}"))
    eventually(lambda: not gone.exists(), 60)
    assert kept.exists()
    assert ok(api.get(f"/v1/jobs/{jobs[0]['id']}"))["metrics"] == jobs[0]["metrics"]
