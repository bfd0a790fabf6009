"""The whole service inside the test's own process, with no port and no `linserve serve`."""

import asyncio
import socket
import tempfile
import threading
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import httpx
import pytest
from anyio.from_thread import start_blocking_portal
from prometheus_client import values

from app.core.migrate import migrate
from app.core.reporting import serve_calls
from app.core.settings import Settings
from app.deployments import preview
from app.jobs.trainer import Trainer
from app.keys.store import admin_key
from app.runtime.application import create_application
from tests.support.service import PATIENCE_SECONDS, Client


class InProcessService:
    """The application, the reporter, the previewer and the trainer run on threads. Keywords are settings.

    Jobs still run in the trainer's child processes, since cancelling a job kills the process that runs it.
    """

    url = "http://in-process"

    def __init__(self, data_dir, **settings):
        self.data_dir = Path(data_dir)
        self.settings = {"data_dir": data_dir, "admin_key": None, **settings}

    def __enter__(self):
        settings = Settings(**self.settings)
        migrate(settings)
        self.key = admin_key(settings)
        with ExitStack() as running:
            # A socket's path may have only about 100 bytes, which pytest's folders can exceed.
            sockets = Path(running.enter_context(tempfile.TemporaryDirectory()))
            patch = running.enter_context(pytest.MonkeyPatch.context())
            patch.setattr(preview, "_CHANGE_SECONDS", PATIENCE_SECONDS)
            # prometheus_client chose how to count when it was imported, before this variable was set.
            patch.setenv("PROMETHEUS_MULTIPROC_DIR", str(sockets))
            patch.setattr(values, "ValueClass", values.MultiProcessValue())

            stop = threading.Event()
            threads = [
                threading.Thread(target=Trainer(settings, "app.runtime.runner").run, args=[stop.is_set])
            ]
            for role in ("reporter", "previewer"):
                listener = running.enter_context(
                    socket.create_server(f"{sockets}/{role}", family=socket.AF_UNIX)
                )
                threads.append(threading.Thread(target=serve_calls, args=[settings, listener, stop.is_set]))
            for thread in threads:
                thread.start()
                running.callback(thread.join)
            running.callback(stop.set)

            self.application = create_application(settings, sockets)
            self.portal = running.enter_context(start_blocking_portal())  # The application's event loop.
            running.enter_context(self.portal.wrap_async_context_manager(_lifespan(self.application)))
            self.client = running.enter_context(self.client_with(self.key))
            self._running = running.pop_all()
        return self

    def __exit__(self, *_):
        self._running.close()

    def client_with(self, key):
        """A new client that sends this key, or no key if it is None."""
        return Client(self.url, key, transport=_BlockingTransport(self.application, self.portal))


@asynccontextmanager
async def _lifespan(application):
    """Starts and stops an ASGI application, as a server does."""
    events, replies = asyncio.Queue(), asyncio.Queue()
    running = asyncio.create_task(application({"type": "lifespan"}, events.get, replies.put))

    async def announce(event):
        await events.put({"type": f"lifespan.{event}"})
        assert await replies.get() == {"type": f"lifespan.{event}.complete"}

    await announce("startup")
    yield
    await announce("shutdown")
    await running


class _BlockingTransport(httpx.BaseTransport):
    """Lets a synchronous client, on any thread, call an ASGI application on that application's event loop."""

    def __init__(self, application, portal):
        self._transport = httpx.ASGITransport(application)
        self._portal = portal

    def handle_request(self, request):
        request.read()
        return self._portal.call(self._exchange, request)

    async def _exchange(self, request):
        response = await self._transport.handle_async_request(request)
        body = b"".join([piece async for piece in response.aiter_raw()])
        return httpx.Response(response.status_code, headers=response.headers, stream=httpx.ByteStream(body))
