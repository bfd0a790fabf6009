"""The process for rules and previews. It is apart from the one for reports, so none holds up a change."""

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


def serve() -> None:
    start_logging(Settings())
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Workers that are draining still need it.
    when_orphaned(lambda: os._exit(0))
    gc.freeze()  # What was imported lives for ever, and walking it would pause a call.
    sys.setswitchinterval(0.001)  # The longest that a slow call keeps a quick one waiting.
    serve_calls(Settings(), socket.socket(fileno=int(sys.argv[1])), holds_too_much_memory)


if __name__ == "__main__":
    importlib.import_module("app.deployments.editing")  # So that no first call waits for its imports.
    serve()
