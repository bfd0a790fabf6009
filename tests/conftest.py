"""Fixtures. With --postgres, every service runs on a fresh database of a PostgreSQL started for the run."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from sklearn.datasets import load_breast_cancer

from tests.support.postgres import Postgres
from tests.support.service import Service


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run the services on PostgreSQL, not SQLite")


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
    """One service for all the tests that leave it running."""
    with Service(tmp_path_factory.mktemp("service") / "data", database_url=new_database_url()) as running:
        yield running


@pytest.fixture(scope="session")
def api(service):
    """The shared service's client, with the admin key."""
    return service.client


@pytest.fixture
def start_service(tmp_path, new_database_url):
    """Starts a service with the given settings. All those of one test share their data."""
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


@pytest.fixture(scope="session")
def cancer_model(api, cancer):
    return api.train(cancer, "diagnosis", "logistic", positive_class="malignant")
