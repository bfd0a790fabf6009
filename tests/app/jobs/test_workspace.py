from contextlib import closing

import pytest
from sqlalchemy import insert

from app.core import files
from app.core.database import Database
from app.core.migrate import migrate
from app.core.settings import Settings
from app.core.tables import datasets
from app.jobs import leases, queue, trainer
from app.jobs.submitting import enqueue
from app.jobs.workspace import record_owner, sweep, workspace
from app.keys.store import ADMIN


@pytest.fixture
def settings(tmp_path, new_database_url):
    migrate(settings := Settings(data_dir=tmp_path, database_url=new_database_url()))
    return settings


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        yield database


def test_a_sweep_takes_only_scratch_that_nobody_holds(settings, database):
    with workspace(settings) as held:
        (files.scratch(settings) / "abandoned").mkdir()
        sweep(settings, database)
        assert list(files.scratch(settings).iterdir()) == [held]
    assert not held.exists()


def test_a_sweep_takes_a_folder_without_a_row_only_if_this_database_made_it(settings, database):
    with database.write() as connection:
        job = queue.submit(connection, settings, ADMIN, queue.Order("upload", {}))
        connection.execute(insert(datasets).values(id="ds_kept", document={}, preview={}))
    for id, maker in {"ds_kept": job.id, "ds_uncommitted": job.id, "ds_foreign": "job_elsewhere"}.items():
        (folder := files.folder(settings, "datasets", id)).mkdir(parents=True)
        record_owner(folder, maker)
    sweep(settings, database)
    assert {path.name for path in settings.data_dir.glob("datasets/*")} == {"ds_kept", "ds_foreign"}


@pytest.mark.parametrize(("renewed_for", "status"), [(60, "running"), (-1, "queued")])
def test_cleaning_up_spares_a_lease_that_is_renewed_meanwhile(
    settings, database, monkeypatch, renewed_for, status
):
    enqueue(database, settings, ADMIN, queue.Order("train", {}))
    lease, write = leases.claim(database, ["fit"], -1), database.write

    def overtaken():
        with write() as connection:
            leases.renew(connection, lease, renewed_for, 0.5)
        return write()

    monkeypatch.setattr(database, "write", overtaken)
    monkeypatch.setattr(trainer, "Database", lambda settings: database)
    trainer.Trainer(settings, "unused")._clean_up()
    with database.read() as connection:
        assert queue.get(connection, lease.id).status == status
