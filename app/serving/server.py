"""uvicorn, taught to drop clients that stall: it has no timeout of its own for a request under way."""

import time
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from app.core.settings import Settings

DRAIN_SECONDS = 20


class Connection(HttpToolsProtocol):
    _received = 0
    _state: tuple[Any, ...] = ()
    _since = 0.0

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
