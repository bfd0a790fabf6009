"""Ways to catch a service's processes at a chosen moment, and to look at what they leave behind."""

import socket
from contextlib import closing, contextmanager, suppress

import httpx
import numpy as np
import psutil

from app.core.database import Database
from app.core.settings import Settings
from tests.support.service import eventually, ok

NO_TRAINER = {"fit_slots": 0, "upload_slots": 0}
ENDLESS = {"solver": "gradient_descent", "learning_rate": 1e-9, "max_iter": 1_000_000}
"""Training fields for a fit that no test will see the end of."""

MODEL = {"kind": "logistic", "inputs": ["x"], "coefficients": [[1.0]], "intercept": [0.0], "classes": [0, 1]}
ONE_ROW = {"instances": [[0.0]]}


def new_deployment(client):
    """Of an imported model, which needs no trainer."""
    return client.deploy(ok(client.post("/v1/models", json=MODEL), 201))


def new_order(client):
    """A training request on a dataset of its own."""
    random = np.random.default_rng(0)
    dataset = client.upload({"x": random.normal(size=20_000), "y": random.integers(0, 2, 20_000)})
    return {"dataset": dataset["id"], "target": "y", "kind": "logistic"}


def settings_of(service):
    return Settings(data_dir=service.data_dir, database_url=service.settings.get("database_url"))


def database_of(service):
    return closing(Database(settings_of(service)))


@contextmanager
def as_the_writer(service):
    """Every other writer waits meanwhile."""
    with database_of(service) as database, database.write():
        yield


@contextmanager
def paused(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.suspend()
    try:
        eventually(lambda: all(is_dead(each) or each.status() == psutil.STATUS_STOPPED for each in processes))
        yield processes
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def kill(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    await_deaths(processes)


def await_deaths(processes):
    eventually(lambda: all(map(is_dead, processes)), 40)


def is_dead(process):
    """A zombie holds nothing, and in a container there may be nobody to reap it."""
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
    except psutil.NoSuchProcess:
        return True


def family(service):
    """The supervisor, and then all that descend from it."""
    supervisor = psutil.Process(service.process.pid)
    return [supervisor, *supervisor.children(recursive=True)]


def scratch(service):
    return list((service.data_dir / "scratch").glob("*"))


def await_attempt(client, job, attempts=1):
    running = {"status": "running", "attempts": attempts}.items()
    eventually(lambda: ok(client.get(f"/v1/jobs/{job['id']}")).items() >= running, 60)


def ended(client, job):
    return ok(client.get(f"/v1/jobs/{job['id']}", params={"wait": 120}))


def insist(request):
    """Repeats a request through lost connections and 503s, as a client should."""

    def attempt():
        with suppress(httpx.TransportError):
            response = request()
            return response.status_code != 503 and response

    return eventually(attempt, 60)


def connect(service):
    return socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=60)


def head(service, path, length):
    """The start of a POST, for a client that misbehaves after it."""
    lines = f"POST {path} HTTP/1.1", "Host: test", f"Authorization: Bearer {service.key}"
    return "\r\n".join([*lines, f"Content-Length: {length}", "", ""]).encode()
