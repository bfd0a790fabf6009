"""These functions start and stop child processes that cannot outlive their parent."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence

from app.core.settings import Settings

RESTART_DELAY_SECONDS = 3
"""A child that exits with an error may be unable to start at all, so restarts are this far apart."""

_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


def spawn(
    module: str,
    settings: Settings,
    *,
    threads: int,
    share: Sequence[int] = (),
    environment: Mapping[str, str] = {},
) -> subprocess.Popen[bytes]:
    """Runs `module` in a fresh interpreter, as Polars and BLAS do not survive a fork.

    The descriptors in `share` stay open in the child, which gets their numbers as its arguments.
    """
    variables = {f"LINSERVE_{name.upper()}": str(value) for name, value in settings if value is not None}
    variables |= dict.fromkeys(_THREAD_POOLS, str(threads))
    # With a longer timeout than this minimum, idle OpenBLAS threads spin on cores that other processes need.
    variables["OPENBLAS_THREAD_TIMEOUT"] = "4"
    return subprocess.Popen(
        # -P keeps a user's own app.py or models.py in the working directory off the import path.
        [sys.executable, "-P", "-m", module, *map(str, share)],
        env={**os.environ, **variables, **environment},
        stdin=subprocess.PIPE,
        pass_fds=share,
        process_group=0,  # Ctrl-C reaches the parent alone, which then stops its children in order.
    )


def when_orphaned(action: Callable[[], object]) -> None:
    """A spawned child runs `action` once its parent has died, which closes the child's standard input."""

    def watch() -> None:
        os.read(0, 1)
        action()

    threading.Thread(target=watch, daemon=True).start()


def stop_signal() -> threading.Event:
    """Returns an event that SIGTERM or Ctrl-C sets."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # A thread sets the event, since the handler may have interrupted code that holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def cores() -> int:
    """Returns how many cores this process may use, allowing for a container's quota."""
    from joblib import cpu_count

    return int(cpu_count())
