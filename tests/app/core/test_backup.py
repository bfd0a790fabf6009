import shutil
import stat
from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import text

from app.core import backup as backups
from app.core.backup import backup
from app.core.database import Database
from app.core.errors import Problem
from app.core.migrate import migrate
from app.core.settings import Settings
from tests.support.faults import NO_TRAINER, ended, settings_of
from tests.support.service import Client, Service, eventually, ok

TABLE = {"x": np.linspace(-3, 3, 200), "y": [0, 0, 0, 1] * 25 + [1, 1, 1, 0] * 25}
ROWS = [[-1.0], [0.1], [2.5]]


def test_a_copy_serves_the_same_predictions_and_history(service, api, tmp_path, postgres):
    dataset = api.upload(TABLE)
    model = api.train(dataset, "y", "logistic")
    path = api.deploy(model)
    ok(api.patch(path, json={"rule": {"maximize": "f1"}, "reason": "O'Brien’s 100% choice"}))
    api.predict(path, ROWS, ids=["a", "b", "c"])
    eventually(lambda: api.get(f"{path}/predictions/c").is_success)
    ok(api.post(f"{path}/feedback", json={"ids": ["a", "c"], "labels": [0, 1]}))
    batch = ended(api, ok(api.post(f"{path}/batches", json={"dataset": dataset["id"]})))
    key = ok(api.post("/v1/keys", json={"name": "app", "role": "predict"}))["key"]
    pages = [f"{path}/revisions", f"{path}/predictions/a", f"/v1/jobs/{batch['id']}/result?format=csv"]
    pages += [f"/v1/models/{model['id']}", f"/v1/models/{model['id']}/curve", f"/v1/datasets/{dataset['id']}"]
    answer, history = api.predict(path, ROWS), [api.get(page).raise_for_status().content for page in pages]

    # Through both databases, whichever the service is on.
    between = Settings(data_dir=tmp_path / "between", database_url=postgres.new_database())
    backup(settings_of(service), between.data_dir, between.database_url)
    ok(api.patch(path, json={"threshold": 0.99}))
    backup(between, tmp_path / "copy")
    shutil.rmtree(between.data_dir)

    with Service(tmp_path / "copy", **NO_TRAINER) as restored, Client(restored.url, key) as app:
        assert restored.key == service.key
        assert [restored.client.get(page).content for page in pages] == history
        assert app.predict(path, ROWS) == answer != api.predict(path, ROWS)
        assert ok(restored.client.patch(path, json={"threshold": 0.2}))["revision"] == 3
    for secret in ("copy", "copy/admin.key"):
        assert stat.S_IMODE((tmp_path / secret).stat().st_mode) & 0o077 == 0


def test_files_that_come_and_go_during_a_backup_match_its_rows(service, api, tmp_path, monkeypatch):
    going, coming, copy_folder = api.upload(TABLE)["id"], [], backups._copy_folder

    def overtaken(old, new):
        copy_folder(old, new)
        if old.name == going:
            ok(api.delete(f"/v1/datasets/{going}"))
            coming.append(api.upload(TABLE)["id"])

    monkeypatch.setattr(backups, "_copy_folder", overtaken)
    backup(settings_of(service), tmp_path / "copy")
    with closing(Database(Settings(data_dir=tmp_path / "copy"))) as copy, copy.read() as connection:
        rows = set(connection.scalars(text("SELECT id FROM datasets")))
    assert rows == {path.parent.name for path in tmp_path.glob("copy/datasets/*/table.parquet")}
    assert coming[0] in rows
    assert going not in rows


def test_a_backup_overwrites_nothing_and_leaves_no_half(service, api, tmp_path):
    def refusal(*arguments):
        with pytest.raises(Problem) as raised:
            backup(*arguments)
        assert not list(tmp_path.glob("copy*"))
        return raised.value.code

    api.upload(TABLE)
    assert refusal(settings_of(service), service.data_dir) == "not_empty"
    assert refusal(Settings(data_dir=tmp_path / "mistyped"), tmp_path / "copy") == "no_database"
    own_url = settings_of(service).database_url or f"sqlite:///{service.data_dir}/linserve.db"
    assert refusal(settings_of(service), tmp_path / "copy", own_url) == "not_empty"
    migrate(older := Settings(data_dir=tmp_path / "older"))
    with closing(Database(older)) as database, database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = 'another'"))
    assert refusal(older, tmp_path / "copy") == "other_release"
