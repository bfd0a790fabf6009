"""uvicorn, taught to spend less on each request, and to drop clients that stall.

This reaches past ASGI into its connections, which is why pyproject.toml holds it to one minor version.
"""

import asyncio
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import uvicorn
from starlette.types import ASGIApp, Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from app.core.settings import Settings

DRAIN_SECONDS = 20


async def send_whole(send: Send, status: int, headers: bytes, body: bytes) -> None:
    """What two ASGI messages do, in one packet. The header lines are our own, so they need no checking."""
    cycle: RequestResponseCycle = send.__self__  # type: ignore[attr-defined]
    await asyncio.sleep(0)  # Answers go out together, as a system call between predictions cools the cache.
    if cycle.flow.write_paused and not cycle.disconnected:
        await cycle.flow.drain()
    if cycle.disconnected:
        return
    # A client that was never told to go on may or may not send its body, so nothing can follow it.
    keep_alive = cycle.keep_alive and not cycle.waiting_for_100_continue
    cycle.response_started = cycle.response_complete = True
    cycle.transport.write(
        b"%b%b%b%bcontent-length: %d\r\n\r\n%b"
        % (
            STATUS_LINE[status],
            _lines(*cycle.default_headers),
            headers,
            b"" if keep_alive else b"connection: close\r\n",
            len(body),
            b"" if cycle.scope["method"] == "HEAD" else body,
        )
    )
    if not keep_alive:
        cycle.transport.close()
    cycle.on_response()


@lru_cache(1)
def _lines(*headers: tuple[bytes, bytes]) -> bytes:
    return b"".join(b"%b: %b\r\n" % header for header in headers)


class HttpConnection(HttpToolsProtocol):
    _received = 0
    _state: tuple[Any, ...] = ()
    _since = 0.0

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        HttpToolsProtocol.data_received(self, data)

    def _start_asgi_task(self, cycle: Any, app: Any) -> None:
        """Requests that come in one turn of the loop all begin before any runs, so one read confirms them."""
        cycle.scope["began"] = time.monotonic()
        HttpToolsProtocol._start_asgi_task(self, cycle, app)

    def on_body(self, body: bytes) -> None:
        """A piece that waits alone is handed on as it came. uvicorn would copy it in and out of a buffer."""
        cycle: Any = self.cycle
        if not (cycle.body or cycle.response_complete):
            cycle.body = body
            cycle.message_event.set()
            return
        if isinstance(cycle.body, bytes):
            cycle.body = bytearray(cycle.body)
        super().on_body(body)

    def on_response_complete(self) -> None:
        """Idle connections are left to `drop_if_stalled`, which spares each request uvicorn's timer."""
        if self.pipeline or self.flow.read_paused:
            super().on_response_complete()
            self._unset_keepalive_if_required()

    def drop_if_stalled(self, patience: float) -> None:
        """Stalled means that it is the client's turn, and that it has not moved a kilobyte in that time."""
        cycle, unsent = self.cycle, self.transport.get_write_buffer_size()
        reading = not self.flow.read_paused and (cycle is None or cycle.response_complete or cycle.more_body)
        state = cycle, self._received // 1024, unsent // 1024
        if state != self._state or not (reading or unsent):
            self._state, self._since = state, time.monotonic()
        elif time.monotonic() - self._since > patience:
            self.transport.abort()


class Server(uvicorn.Server):
    def __init__(self, settings: Settings, app: ASGIApp, each_second: Callable[[], object]) -> None:
        self._patience = settings.client_timeout_seconds
        self._each_second = each_second
        config = uvicorn.Config(
            app,
            http=HttpConnection,
            ws="none",
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:
            self._each_second()
            for connection in list(self.server_state.connections):
                if isinstance(connection, HttpConnection):
                    connection.drop_if_stalled(self._patience)
        return await super().on_tick(counter)
