import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from importlib.resources import files

import pytest
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import func, insert, inspect, select, text

from app.core.database import Database
from app.core.errors import Problem
from app.core.migrate import migrate, revision
from app.core.settings import Settings
from app.core.tables import deployments, models, revisions
from tests.support.faults import NO_TRAINER, new_deployment
from tests.support.postgres import free_port
from tests.support.service import Service

HEAD = ScriptDirectory(files("migrations")).get_current_head()

REBUILD = f"""
import sys

import sqlalchemy as sa
from alembic import op

revision, down_revision = "next", {HEAD!r}

def upgrade():
    recreate = "always" if op.get_bind().dialect.name == "sqlite" else "auto"
    with op.batch_alter_table("deployments", recreate=recreate) as batch:
        batch.add_column(sa.Column("owner", sa.Text))
    if "--hang" in sys.argv:
        input("halfway\\n")
"""


@pytest.fixture
def settings(tmp_path, new_database_url):
    return Settings(data_dir=tmp_path / "data", database_url=new_database_url())


@pytest.fixture
def database(settings):
    """Holds a deployment, and a revision that would vanish with it."""
    migrate(settings)
    with closing(Database(settings)) as database:
        with database.write() as connection:
            parts = dict.fromkeys(("summary", "signature", "parameters", "report"), "")
            connection.execute(insert(models).values(id="m", format=1, baseline=b"", weights=b"", **parts))
            connection.execute(insert(deployments).values(id="d", name="churn", revision=1))
            row = {"state": {}, "changes": [], "created_by": "admin", "created_at": 0}
            connection.execute(insert(revisions).values(deployment_id="d", revision=1, model_id="m", **row))
        yield database


@pytest.fixture
def next_release(tmp_path):
    scripts = shutil.copytree(files("migrations"), tmp_path / "migrations")
    (scripts / "versions" / "next.py").write_text(REBUILD)
    return str(scripts)


def state(database):
    with database.read() as connection:
        columns = [column["name"] for column in inspect(connection).get_columns("deployments")]
        children = connection.scalar(select(func.count()).select_from(revisions))
        return revision(connection), "owner" in columns, children


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    config = Config()
    config.set_main_option("script_location", "migrations:")
    with database.write() as config.attributes["connection"]:
        command.check(config)


def test_rebuilding_a_table_loses_no_child_row(settings, database, next_release):
    migrate(settings, next_release)
    assert state(database) == ("next", True, 1)
    with database.write() as connection:  # The cascade that had to be held off is real, and is back.
        connection.execute(text("DELETE FROM deployments"))
    assert state(database) == ("next", True, 0)


@pytest.mark.system
def test_a_migration_that_is_killed_leaves_no_trace(settings, database, next_release):
    program = "import sys; from app.core.migrate import Settings, migrate; migrate(Settings(), sys.argv[1])"
    environment = Service(settings.data_dir, database_url=settings.database_url).environment
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    arguments = sys.executable, "-c", program, next_release, "--hang"
    with subprocess.Popen(arguments, env=environment, **pipes) as migrator:
        assert migrator.stdout.readline() == b"halfway\n"
        migrator.kill()
    assert state(database) == (HEAD, False, 1)
    migrate(settings, next_release)
    assert state(database) == ("next", True, 1)


@pytest.mark.system
def test_a_database_from_a_newer_release_is_refused(settings, database, next_release):
    migrate(settings, next_release)
    service = Service(settings.data_dir, database_url=settings.database_url).launch()
    with service.process as process:
        assert process.wait(60) != 0
    assert "newer release" in service.log.read_text()
    assert state(database) == ("next", True, 1)


@pytest.mark.system
def test_two_first_starts_at_once_agree(settings):
    with ExitStack() as running:
        servers = [Service(settings.data_dir, database_url=settings.database_url, **NO_TRAINER) for _ in "ab"]
        for server in servers:
            running.callback(server.launch().stop)
        one, other = (server.await_ready() for server in servers)
        assert one.key == other.key
        assert other.client.predict(new_deployment(one.client), [[0]])["revision"] == 1


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("postgresql://me:hunter2@127.0.0.1:{port}/linserve", "Connection refused"),
        ("mysql://me:hunter2@127.0.0.1:{port}/linserve", "must have the form"),
        ("sqlite://", "must have the form"),
        ("hunter2", "must have the form"),
    ],
)
def test_a_database_that_cannot_be_used_is_explained(tmp_path, url, said):
    with pytest.raises(Problem) as refusal:
        migrate(Settings(data_dir=tmp_path, database_url=url.format(port=free_port())))
    assert said in refusal.value.detail
    assert "hunter2" not in refusal.value.detail
