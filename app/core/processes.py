"""Starting child processes that cannot outlive their parent."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence

from app.core.settings import Settings

REST_SECONDS = 3
"""Between replacements of a child that fails by itself, as it may be unable to start at all."""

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

    The descriptors in `share` stay open there, and are its arguments.
    """
    variables = {f"LINSERVE_{name.upper()}": str(value) for name, value in settings if value is not None}
    variables |= dict.fromkeys(_THREAD_POOLS, str(threads))
    variables["OPENBLAS_THREAD_TIMEOUT"] = "4"  # Or its idle threads spin, on cores that others need.
    return subprocess.Popen(
        # -P keeps a user's own app.py or models.py in the working directory off the import path.
        [sys.executable, "-P", "-m", module, *map(str, share)],
        env={**os.environ, **variables, **environment},
        stdin=subprocess.PIPE,
        pass_fds=share,
        process_group=0,  # Ctrl-C reaches the parent alone, which then stops its children in order.
    )


def when_orphaned(action: Callable[[], object]) -> None:
    """In a spawned child: acts once the parent is gone, however it died, which closes our standard input."""

    def watch() -> None:
        os.read(0, 1)
        action()

    threading.Thread(target=watch, daemon=True).start()


def stop_signal() -> threading.Event:
    """Is set by SIGTERM or Ctrl-C."""
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        # From a thread, as the handler may have interrupted a holder of the event's own lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def cores() -> int:
    """How many this process may use, container quotas included."""
    from joblib import cpu_count

    return int(cpu_count())
