"""A Dask cluster can be the workers of a job. They read the data directory, which they must share."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

from app.core.errors import Problem, unavailable
from app.training.rows.blocks import CALLS_PER_THREAD, Workers

_FEWEST_THREADS = 4
"""The cluster is taken to have at least this many threads, because its workers may join later."""
_POLL_SECONDS = 1.0
"""A wait for a result is broken off this often, to see whether any worker is left."""


@contextmanager
def cluster(address: str, timeout: float) -> Iterator[Workers]:
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise _lost(
            "LINSERVE_DASK_SCHEDULER is set, and Dask is not installed. Install linserve[dask]."
        ) from None
    try:
        client = distributed.Client(address, timeout=timeout, set_as_default=False)
    except OSError:
        raise _lost(f"The Dask scheduler at {address} did not answer within {timeout:g} seconds.") from None

    def start(call: Callable[[], Any]) -> Callable[[], Any]:
        if client.status != "running":
            raise _lost("The connection to the Dask scheduler was lost.")
        return partial(_result, client, client.submit(call, pure=False), timeout)

    with client:
        yield Workers(start, CALLS_PER_THREAD * max(sum(client.nthreads().values()), _FEWEST_THREADS))


def _result(client: Any, future: Any, timeout: float) -> Any:
    """Dask gives a dead worker's task to another. A deadline ends the wait if no worker is left."""
    from distributed import KilledWorker

    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        try:
            with suppress(TimeoutError):
                return future.result(timeout=min(_POLL_SECONDS, timeout))
            if client.status == "running" and client.nthreads():
                deadline = time.monotonic() + timeout
        except KilledWorker:
            raise _lost(
                "Several Dask workers died on one block of rows. They may be short of memory."
            ) from None
        except FileNotFoundError:
            raise _lost("A Dask worker cannot see the data directory. Mount it at the same path.") from None
        except (CancelledError, OSError):
            raise _lost("The connection to the Dask scheduler was lost.") from None
    raise _lost(f"The Dask cluster has had no workers for {timeout:g} seconds. Start some, and try again.")


def _lost(detail: str) -> Problem:
    return unavailable("cluster_unavailable", detail)
