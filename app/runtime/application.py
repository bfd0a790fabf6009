"""This module assembles one worker's parts into an ASGI application, which any ASGI server can run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path

from fastapi import FastAPI

from app.core.database import Database
from app.core.reporter import Reporter
from app.core.settings import Settings
from app.core.urgent import UrgentWork
from app.monitoring.recorder import Recorder
from app.runtime.api import create_api
from app.serving.cache import Cache
from app.serving.callers import Callers
from app.serving.freshness import Freshness
from app.serving.gateway import Gateway, SendReply, send_reply
from app.serving.loading import SnapshotLoader


def create_application(
    settings: Settings,
    sockets: Path,
    is_stopping: Callable[[], bool] = lambda: False,
    send_small: SendReply = send_reply,
) -> Gateway:
    """Builds the application, whose lifespan the server must run.

    The reporter and the previewer must be listening in the folder `sockets`.
    """
    database = Database(settings)
    urgent = UrgentWork(Database(settings, urgent=True))
    cache = Cache(settings.model_cache_bytes)
    freshness = Freshness(urgent.database, cache, settings.max_stale_seconds)
    recorder = Recorder(database, settings)
    snapshots = SnapshotLoader(cache, urgent, recorder)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with closing(database), closing(urgent.database), closing(freshness):
            watcher = asyncio.create_task(freshness.watch())
            recorder.start()
            try:
                yield
            finally:
                watcher.cancel()
                recorder.stop()

    api = create_api(lifespan)
    api.state.settings = settings
    api.state.database = database
    api.state.urgent = urgent
    api.state.reports = Reporter(sockets / "reporter")
    api.state.previews = Reporter(sockets / "previewer")
    api.state.freshness = freshness
    api.state.snapshots = snapshots
    api.state.recorder = recorder
    api.state.stopping = is_stopping
    return Gateway(api, settings, cache, freshness, Callers(settings, cache, urgent), snapshots, send_small)
