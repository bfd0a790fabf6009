"""A serving worker: uvicorn → gateway → FastAPI, on the socket that the supervisor opened."""

import asyncio
import gc
import os
import shutil
import signal
import socket
import sys

import uvloop

from app.cli.application import create_api
from app.core.database import Database
from app.core.logs import start_logging
from app.core.processes import when_orphaned
from app.core.settings import Settings
from app.monitoring.recorder import Recorder
from app.serving.cache import Cache
from app.serving.gateway import Gateway
from app.serving.server import Server
from app.serving.snapshot import Snapshots


async def serve(settings: Settings, listener: socket.socket) -> None:
    database = Database(settings)
    cache = Cache(database, settings.max_stale_seconds)
    recorder = Recorder(database, settings)
    snapshots = Snapshots(cache, recorder)
    api = create_api()
    # Confirming each second keeps a quiet worker within LINSERVE_MAX_STALE_SECONDS.
    server = Server(settings, Gateway(api, settings, cache, snapshots), each_second=cache.confirm)
    api.state.settings, api.state.database = settings, database
    api.state.cache, api.state.snapshots = cache, snapshots
    api.state.recorder = recorder
    api.state.stopping = lambda: server.should_exit

    def abandon() -> None:
        server.should_exit = True
        shutil.rmtree(os.environ["PROMETHEUS_MULTIPROC_DIR"], ignore_errors=True)

    when_orphaned(abandon)
    # uvicorn raises the signal again once it has drained, which must not cut the last flush short.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    watcher = asyncio.create_task(cache.watch())
    recorder.start()
    gc.freeze()  # What was imported lives for ever, and walking it would be the worst pause of a request.
    gc.set_threshold(50_000)  # Requests make few cycles, and each collection walks the traffic buffer.
    sys.setswitchinterval(0.001)  # The longest that the recorder's thread keeps a request waiting.
    try:
        await server.serve([listener])
    finally:
        watcher.cancel()
        recorder.stop()


if __name__ == "__main__":
    start_logging(Settings())
    uvloop.run(serve(Settings(), socket.socket(fileno=int(sys.argv[1]))))
