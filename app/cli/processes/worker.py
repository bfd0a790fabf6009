"""A serving worker: uvicorn → gateway → FastAPI, on the socket that the supervisor opened."""

import asyncio
import gc
import os
import shutil
import signal
import socket
import sys
from pathlib import Path

import uvloop

from app.cli.application import create_api
from app.core.database import Database
from app.core.logs import start_logging
from app.core.processes import when_orphaned
from app.core.reporter import Reporter
from app.core.settings import Settings
from app.core.urgent import UrgentWork
from app.monitoring.recorder import Recorder
from app.serving.cache import Cache
from app.serving.callers import Callers
from app.serving.freshness import Freshness
from app.serving.gateway import Gateway
from app.serving.loading import SnapshotLoader
from app.serving.server import Server, send_whole


async def serve(settings: Settings, listener: socket.socket) -> None:
    database = Database(settings)
    urgent = UrgentWork(Database(settings, urgent=True))
    cache = Cache(settings.model_cache_bytes)
    freshness = Freshness(urgent.database, cache, settings.max_stale_seconds)
    recorder = Recorder(database, settings)
    snapshots = SnapshotLoader(cache, urgent, recorder)
    api = create_api()
    gateway = Gateway(
        api, settings, cache, freshness, Callers(settings, cache, urgent), snapshots, send_whole
    )
    # Confirming each second keeps a quiet worker within LINSERVE_MAX_STALE_SECONDS.
    server = Server(settings, gateway, each_second=freshness.confirm)
    shared = Path(os.environ["PROMETHEUS_MULTIPROC_DIR"])
    api.state.settings = settings
    api.state.database = database
    api.state.urgent = urgent
    api.state.reports = Reporter(shared / "reporter")
    api.state.previews = Reporter(shared / "previewer")
    api.state.freshness = freshness
    api.state.snapshots = snapshots
    api.state.recorder = recorder
    api.state.stopping = lambda: server.should_exit

    def abandon() -> None:
        server.should_exit = True
        shutil.rmtree(shared, ignore_errors=True)

    when_orphaned(abandon)
    # uvicorn raises the signal again once it has drained, which must not cut the last flush short.
    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, server.handle_exit)
    watcher = asyncio.create_task(freshness.watch())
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
