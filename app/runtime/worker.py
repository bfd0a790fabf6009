"""A serving worker runs the application under uvicorn, on the socket that the supervisor opened."""

import gc
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import uvloop

from app.core.logs import start_logging
from app.core.processes import when_orphaned
from app.core.settings import Settings
from app.runtime.application import create_application
from app.serving.server import Server, send_whole

_ALLOCATIONS_PER_COLLECTION = 50_000
"""Garbage is collected rarely, since requests make few cycles and a collection scans the traffic buffer."""
_SWITCH_SECONDS = 0.001
"""The recorder's thread can keep a request waiting for the interpreter no longer than this."""


async def serve(settings: Settings, listener: socket.socket) -> None:
    shared = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
    server: Server = Server(
        settings, create_application(settings, shared, lambda: server.should_exit, send_whole)
    )

    def abandon() -> None:
        server.should_exit = True
        shutil.rmtree(shared, ignore_errors=True)

    when_orphaned(abandon)
    # uvicorn raises the signal again once it has drained, and the worker must still end cleanly.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    gc.freeze()  # Imported objects never become garbage, and scanning them would be the longest pause.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    sys.setswitchinterval(_SWITCH_SECONDS)
    await server.serve([listener])


if __name__ == "__main__":
    start_logging(Settings())
    uvloop.run(serve(Settings(), socket.socket(fileno=int(sys.argv[1]))))
