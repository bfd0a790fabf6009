"""Shared fixtures, and the rule that gives each test to one of the Makefile's three targets.

With --postgres, every service runs on a fresh database of a PostgreSQL started for the run.
"""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from sklearn.datasets import load_breast_cancer

from tests.support.in_process import InProcessService
from tests.support.postgres import Postgres
from tests.support.service import PATIENCE_SECONDS, Service

SYSTEM_FIXTURES = {"server", "start_service", "postgres", "browser"}
SYSTEM_PATHS = (
    "tests/faults/",
    "tests/compatibility/",
    "tests/test_demo.py",
    "tests/test_packaging.py",
    "tests/test_schemathesis.py",
)


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the services on PostgreSQL, not SQLite")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks each test as exactly one of `data`, `system` and `quick`, before -m chooses among them."""
    for item in items:
        if "shared" in item.fixturenames:
            item.add_marker("data")
        elif SYSTEM_FIXTURES.intersection(item.fixturenames) or item.nodeid.startswith(SYSTEM_PATHS):
            item.add_marker("system")
        elif not item.get_closest_marker("system"):
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs everything, so there a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session")
def shared():
    """The folder of public data with published answers."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    if not Postgres.is_installed():
        pytest.skip("PostgreSQL is not installed")
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def new_database_url(request):
    """Gives the URL of an empty database; None, for the default, on SQLite."""
    return (
        request.getfixturevalue("postgres").new_database if request.config.option.postgres else lambda: None
    )


@pytest.fixture(scope="session")
def service(tmp_path_factory, new_database_url):
    """One service in this process, for all the tests that need only its HTTP API and its files."""
    data_dir = tmp_path_factory.mktemp("service") / "data"
    settings = {"database_url": new_database_url(), "lock_timeout_seconds": PATIENCE_SECONDS}
    with InProcessService(data_dir, **settings) as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory, new_database_url):
    """One real `linserve serve`, for the tests that need a port, a log or processes and leave it running."""
    data_dir = tmp_path_factory.mktemp("server") / "data"
    with Service(data_dir, database_url=new_database_url(), lock_timeout_seconds=PATIENCE_SECONDS) as running:
        yield running


@pytest.fixture(scope="session")
def api(service):
    """The admin's client of `service`. Tests of the real `server` override this with that one's client."""
    return service.client


@pytest.fixture
def start_service(tmp_path, new_database_url):
    """Starts a real `linserve serve` with the given settings. All those of one test share their data."""
    url = new_database_url()
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(
            Service(tmp_path / "data", **{"database_url": url, **settings})
        )


@pytest.fixture(scope="session")
def cancer():
    """scikit-learn's breast cancer table as columns, with `diagnosis` benign or malignant."""
    data = load_breast_cancer()
    columns = dict(zip(data.feature_names.tolist(), data.data.T, strict=True))
    return columns | {"diagnosis": data.target_names[data.target].tolist()}


@pytest.fixture(scope="module")
def cancer_model(api, cancer):
    """Each module trains its own, since `api` is not the same service in all of them."""
    return api.train(cancer, "diagnosis", "logistic", positive_class="malignant")
