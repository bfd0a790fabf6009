"""One service takes most of the blows. It runs no fits, so each test brings the `linserve work` it needs."""

from contextlib import ExitStack

import pytest

from tests.support.faults import new_deployment, new_order
from tests.support.service import Service

BRISK = {"lease_seconds": 1, "lock_timeout_seconds": 1}


@pytest.fixture(scope="session")
def victim(tmp_path_factory, new_database_url):
    data_dir = tmp_path_factory.mktemp("victim") / "data"
    settings = BRISK | {"fit_slots": 0, "upload_slots": 1, "max_queued_jobs": 3}
    with Service(data_dir, database_url=new_database_url(), **settings) as service:
        yield service


@pytest.fixture(scope="session")
def order(victim):
    return new_order(victim.client)


@pytest.fixture
def deployment(victim):
    return new_deployment(victim.client)


@pytest.fixture
def beside(victim):
    """Starts `serve` or `work` on the victim's data, with the given settings."""
    with ExitStack() as running:

        def start(command, **settings):
            other = Service(**victim.settings | {"fit_slots": 0, "upload_slots": 0} | settings)
            running.callback(other.launch(command).stop)
            return other.await_ready() if command == "serve" else other

        yield start
