"""The supervisor is the process behind `linserve serve` and `linserve work`.

It prepares the data directory, starts the other processes, and replaces any of them that dies.
"""

import logging
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from app.core.errors import Problem
from app.core.logs import start_logging
from app.core.migrate import migrate
from app.core.processes import RESTART_DELAY_SECONDS, cores, spawn, stop_signal
from app.core.settings import Settings
from app.keys.store import admin_key

log = logging.getLogger(__name__)

Starter = Callable[[], subprocess.Popen[bytes]]

_STOP_SECONDS = 28
"""Children get this long to stop: more than a worker's 20 s to drain, and less than Kubernetes' 30 s."""
_MAX_DEFAULT_WORKERS = 4
"""Each worker holds its own models and connections, so a large machine does not get one for every core."""
_POLL_SECONDS = 0.25
"""A child that has died is noticed within this time."""
_BACKLOG = 2048
"""This many connections can wait for a worker, as in uvicorn's own default."""


def serve(settings: Settings) -> None:
    start_logging(settings)
    # Prometheus counters are memory-mapped files, and writing to one on a full disk would kill the worker.
    memory = "/dev/shm" if Path("/dev/shm").is_dir() else None
    with _listen(settings) as listener, ExitStack() as held:
        migrate(settings)
        admin_key(settings)
        shared = held.enter_context(tempfile.TemporaryDirectory(prefix="linserve-", dir=memory))

        def starter(role: str, own: socket.socket) -> Starter:
            module = f"app.runtime.{role}"
            # By default glibc gives each thread a heap of its own, and each heap keeps its peak.
            environment = {"PROMETHEUS_MULTIPROC_DIR": shared, "MALLOC_ARENA_MAX": "1"}
            return partial(spawn, module, settings, threads=1, share=[own.fileno()], environment=environment)

        reporters = []
        for role in ("reporter", "previewer"):
            own = held.enter_context(socket.create_server(f"{shared}/{role}", family=socket.AF_UNIX))
            reporters.append(starter(role, own))
        workers = [starter("worker", listener)] * (settings.workers or min(cores(), _MAX_DEFAULT_WORKERS))
        print(_welcome(settings, listener.getsockname()[1]), flush=True)
        _supervise(workers + _trainers(settings), reporters, on_stop=listener.close)


def work(settings: Settings) -> None:
    start_logging(settings)
    migrate(settings)
    print(f"linserve is taking jobs for {settings.data_dir}", flush=True)
    _supervise(_trainers(settings))


def _trainers(settings: Settings) -> list[Starter]:
    wanted = settings.fit_slots or settings.upload_slots
    return [partial(spawn, "app.runtime.trainer", settings, threads=1)] if wanted else []


def _supervise(
    starters: Sequence[Starter],
    stopped_last: Sequence[Starter] = (),
    on_stop: Callable[[], None] = lambda: None,
) -> None:
    """Keeps the children running until a stop signal comes.

    The children of `stopped_last` answer the others' calls, so they run until the others have drained.
    """
    stop = stop_signal()
    every = [*starters, *stopped_last]
    children = [start() for start in every]
    while not stop.wait(_POLL_SECONDS):
        dead = {at: child for at, child in enumerate(children) if child.poll() is not None}
        for at, child in dead.items():
            log.warning("child died", extra={"child": child.pid, "exit": child.returncode})
            with child:
                children[at] = every[at]()
        if any(child.returncode > 0 for child in dead.values()):
            stop.wait(RESTART_DELAY_SECONDS)
    on_stop()
    draining = children[: len(starters)]
    for child in draining:
        child.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for child in draining:
        with suppress(subprocess.TimeoutExpired):
            child.wait(deadline - time.monotonic())
    for child in children:
        with child:
            child.kill()


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=_BACKLOG)
    except OSError as error:
        detail = f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Try another --port."
        raise Problem(500, "cannot_listen", detail) from None
    # Accepted connections inherit this option. Without it, each keep-alive request may stall for 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _welcome(settings: Settings, port: int) -> str:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    key = "the value of LINSERVE_ADMIN_KEY" if settings.admin_key else f"cat {settings.admin_key_file}"
    return (
        f"linserve is listening on http://{host}:{port} (the console; the API is at /docs)\nAdmin key: {key}"
    )
