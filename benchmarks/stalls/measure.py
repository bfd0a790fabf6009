"""How long a threshold change and `/healthz` take beside each load, on SQLite and on PostgreSQL.

python -m benchmarks.stalls.measure [sqlite | postgres] [LOAD ...]
"""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from benchmarks.stalls.loads import LOADS
from tests.support.faults import new_order
from tests.support.postgres import Postgres
from tests.support.service import Client, Service, ok

SECONDS = 10
DATABASES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


@contextmanager
def fresh_service(database, **settings):
    with ExitStack() as running:
        folder = Path(running.enter_context(tempfile.TemporaryDirectory()))
        url = running.enter_context(Postgres()).new_database() if database == "postgres" else None
        yield running.enter_context(Service(folder / "data", database_url=url, log_level="error", **settings))


def beside(service, load):
    """The p99 of a change and the slowest `/healthz`, in milliseconds, and the worker's peak megabytes."""
    api = service.client
    path = api.deploy({"id": ok(api.post("/v1/jobs?wait=60", json=new_order(api)))["model"]})
    steps = load(service)
    deadline = time.monotonic() + SECONDS
    # The callers have a process of their own, so that their work is not in the times.
    callers = multiprocessing.get_context("fork").Process(target=_repeat_all, args=(service, steps, deadline))
    callers.start()
    with ThreadPoolExecutor(2) as pool:
        changes = pool.submit(
            _times, service, callers, deadline, lambda c: c.patch(path, json={"threshold": 0.3})
        )
        health = pool.submit(_times, service, callers, deadline, lambda c: c.get("/healthz"))
    if callers.exitcode:
        raise RuntimeError(f"the load {load.__name__} failed")
    return (
        np.quantile(changes.result(), 0.99),
        max(health.result()),
        _peak_megabytes(service.children("worker")[0]),
    )


def _repeat_all(service, steps, deadline):
    def repeat(step):
        with Client(service.url, service.key) as client:
            while time.monotonic() < deadline:
                step(client)

    with ThreadPoolExecutor(len(steps) or 1) as pool:
        list(pool.map(repeat, steps))


def _times(service, callers, deadline, request):
    times = []
    with Client(service.url, service.key) as client:
        while time.monotonic() < deadline or callers.is_alive():
            response = request(client)
            ok(response)
            times.append(1000 * response.elapsed.total_seconds())
            time.sleep(0.03)
    return times


def _peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def main(*names):
    databases = [name for name in DATABASES if name in names] or list(DATABASES)
    loads = [load for load in LOADS if load.__name__ in names] or LOADS
    print(f"Each cell is for {', then '.join(map(DATABASES.get, databases))}.\n")
    print(
        "| load | p99 of a change, ms | slowest `/healthz`, ms | the worker's peak, MB |\n|---|--:|--:|--:|"
    )
    for load in loads:
        figures = []
        for database in databases:
            with fresh_service(database) as service:
                figures.append(beside(service, load))
        cells = (", ".join(f"{figure:.0f}" for figure in column) for column in zip(*figures, strict=True))
        print(f"| {load.__doc__} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
