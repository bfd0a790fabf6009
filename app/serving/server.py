"""uvicorn, taught two things: to send an answer in one packet, and to drop clients that stall."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.core.settings import Settings

DRAIN_SECONDS = 20


class PairingTransport:
    """uvicorn writes a head and then a body, and each write wakes the client. This sends them together."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._soon = asyncio.get_running_loop().call_soon
        self._held: bytes | None = None
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if self._held is None:
            self._held = data
            self._soon(self._flush)
        else:
            self._transport.write(self._held + data)
            self._held = None

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if self._held is not None and not self.is_closing():
            self.write(b"")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


class Connection(HttpToolsProtocol):
    _received = 0
    _state: tuple[Any, ...] = ()
    _since = 0.0

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.transport = PairingTransport(transport)  # type: ignore[assignment]

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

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
            http=Connection,
            ws="none",
            interface="asgi3",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=max(round(self._patience), 1),
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:
            self._each_second()
            for connection in list(self.server_state.connections):
                if isinstance(connection, Connection):
                    connection.drop_if_stalled(self._patience)
        return await super().on_tick(counter)
