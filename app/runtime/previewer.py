"""The previewer is the process that turns rules into thresholds, and works out the effect of a change.

It is separate from the reporter, so that no report can hold up a change.
"""

import gc
import importlib
import os
import signal
import socket
import sys

from app.core.logs import start_logging
from app.core.processes import when_orphaned
from app.core.reporting import holds_too_much_memory, serve_calls
from app.core.settings import Settings

_SWITCH_SECONDS = 0.001
"""A slow call can keep a quick one waiting for the interpreter no longer than this."""


def serve() -> None:
    """Answers calls on the socket that the supervisor passed. The reporter runs this too."""
    start_logging(Settings())
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Workers that are draining still need this process.
    when_orphaned(lambda: os._exit(0))
    gc.freeze()  # Imported objects never become garbage, and scanning them would pause a call.
    sys.setswitchinterval(_SWITCH_SECONDS)
    serve_calls(Settings(), socket.socket(fileno=int(sys.argv[1])), holds_too_much_memory)


if __name__ == "__main__":
    importlib.import_module("app.deployments.editing")  # The first call then waits for no import.
    serve()
