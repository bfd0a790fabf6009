"""This server is uvicorn, made to spend less on each request and to cope with clients that misbehave.

Only this file reaches past ASGI into uvicorn, which is why pyproject.toml holds that to one minor version.
"""

import asyncio
import time
from functools import lru_cache
from typing import Any

import httptools
import orjson
import uvicorn
from starlette.types import ASGIApp, Send
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol, RequestResponseCycle

from app.core.errors import Problem
from app.core.settings import Settings
from app.serving.protocols.base import Reply

DRAIN_SECONDS = 20
"""Requests get so long to finish on SIGTERM, which is within the 30 seconds that Kubernetes allows."""
_TICKS_A_SECOND = 10

_MOST_HEAD_BYTES = 64 * 1024
"""A request's line and headers together may take so many bytes."""
_HEAD_TOO_LARGE = Problem(431, "headers_too_large", "The request's line and headers are larger than 64 KiB.")
_NOT_HTTP = Problem(400, "invalid_http", "The request is not valid HTTP/1.1.")
_CLOSE = b"connection: close\r\n"


async def send_whole(send: Send, status: int, reply: Reply, request_id: bytes) -> None:
    """The whole answer goes in one packet, past ASGI. Its headers are our own, so they need no checking."""
    cycle: RequestResponseCycle = send.__self__  # type: ignore[attr-defined]
    await asyncio.sleep(0)  # Answers go out together, as a system call between predictions cools the cache.
    if cycle.flow.write_paused and not cycle.disconnected:
        await cycle.flow.drain()
    if cycle.disconnected:
        return
    content, headers = reply
    # A client that was never told to go on may or may not send its body, so nothing can follow it.
    keep_alive = cycle.keep_alive and not cycle.waiting_for_100_continue
    cycle.response_started = True
    cycle.response_complete = True
    cycle.transport.write(
        b"%b%bx-request-id: %b\r\n%bcontent-length: %d\r\n\r\n%b"
        % (
            STATUS_LINE[status],
            _lines(*cycle.default_headers, *headers),
            request_id,
            b"" if keep_alive else _CLOSE,
            len(content),
            b"" if cycle.scope["method"] == "HEAD" else content,
        )
    )
    if not keep_alive:
        connection: HttpConnection = cycle.on_response.__self__  # type: ignore[attr-defined]
        connection.hang_up(after_the_client=cycle.more_body)
    cycle.on_response()


@lru_cache(16)
def _lines(*headers: tuple[bytes, bytes]) -> bytes:
    return b"".join(b"%b: %b\r\n" % header for header in headers)


class HttpConnection(HttpToolsProtocol):
    _received = 0
    _parsed = 0
    """So many bytes had come when the parser last reached the end of some headers, or a piece of body."""
    _is_ignoring = False
    _is_upgrading = False
    _state: tuple[Any, ...] = ()
    _since = 0.0

    def data_received(self, data: bytes) -> None:
        if self._is_ignoring:
            return
        self._received += len(data)
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            self._decline_upgrade(data[upgrade.args[0] :])
        except httptools.HttpParserError:
            self._refuse(_HEAD_TOO_LARGE if self._received - self._parsed > _MOST_HEAD_BYTES else _NOT_HTTP)
        else:
            # The parser keeps an unfinished header to itself, so only its bytes can tell how long it is.
            if self._received - self._parsed > _MOST_HEAD_BYTES:
                self._refuse(_HEAD_TOO_LARGE)

    def on_headers_complete(self) -> None:
        if self._received - self._parsed > _MOST_HEAD_BYTES and len(self._head()) > _MOST_HEAD_BYTES:
            raise _HEAD_TOO_LARGE  # This stops the parser.
        self._parsed = self._received
        self._is_upgrading = self.parser.should_upgrade()
        if not self._is_upgrading:
            HttpToolsProtocol.on_headers_complete(self)

    def _start_asgi_task(self, cycle: Any, app: Any) -> None:
        """Requests that come in one turn of the loop all begin before any runs, so one read confirms them."""
        cycle.scope["began"] = time.monotonic()
        HttpToolsProtocol._start_asgi_task(self, cycle, app)

    def on_body(self, body: bytes) -> None:
        """A piece that waits alone is handed on as it came. uvicorn would copy it in and out of a buffer."""
        self._parsed = self._received
        cycle: Any = self.cycle
        if not (cycle.body or cycle.response_complete):
            cycle.body = body
            cycle.message_event.set()
            return
        if isinstance(cycle.body, bytes):
            cycle.body = bytearray(cycle.body)
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._is_upgrading:
            self.cycle.more_body = False
            self.cycle.message_event.set()

    def on_response_complete(self) -> None:
        """Idle connections are left to `drop_if_stalled`, which spares each request uvicorn's timer."""
        if (self.pipeline or self.flow.read_paused) and not self._is_ignoring:
            super().on_response_complete()
            self._unset_keepalive_if_required()

    def hang_up(self, *, after_the_client: bool) -> None:
        """Closing a socket while the client still sends would reset it, and the answer would be lost."""
        if after_the_client and not self.transport.is_closing():
            self._is_ignoring = True
            self.flow.resume_reading()
            self.transport.write_eof()
        else:
            self.transport.close()

    def drop_if_stalled(self, patience: float) -> None:
        """Stalled means that it is the client's turn, and that it has not moved a kilobyte in that time.

        Sending the rest of a request that has been refused does not count as moving.
        """
        cycle = self.cycle
        unsent = self.transport.get_write_buffer_size()
        is_answered = cycle is not None and cycle.response_complete
        reading = not self.flow.read_paused and (cycle is None or is_answered or cycle.more_body)
        moved = 0 if is_answered and cycle.more_body else self._received // 1024
        state = cycle, moved, unsent // 1024
        if state != self._state or not (reading or unsent):
            self._state = state
            self._since = time.monotonic()
        elif time.monotonic() - self._since > patience:
            self.transport.abort()

    def _decline_upgrade(self, rest: bytes) -> None:
        """Java's client offers HTTP/2, and the parser then skips the body. So it gets the request anew."""
        if self.parser.get_method() == b"CONNECT":
            self._refuse(_NOT_HTTP)
            return
        self.headers[:] = [(name, value) for name, value in self.headers if name != b"upgrade"]
        head = self._head()
        self.parser = httptools.HttpRequestParser(self)
        self.data_received(head + rest)

    def _head(self) -> bytes:
        start = b"%b %b HTTP/%b\r\n" % (
            self.parser.get_method(),
            self.url,
            self.parser.get_http_version().encode(),
        )
        return start + b"".join(b"%b: %b\r\n" % header for header in self.headers) + b"\r\n"

    def _refuse(self, problem: Problem) -> None:
        """The request cannot be handed to the application. Any that is under way here is abandoned."""
        if self.cycle and not self.cycle.response_complete:
            self.cycle.disconnected = True
            self.cycle.response_complete = True
            self.cycle.message_event.set()
        content = orjson.dumps(problem.document())
        headers = b"content-type: application/problem+json\r\ncontent-length: %d\r\n" % len(content)
        self.transport.write(STATUS_LINE[problem.status] + headers + _CLOSE + b"\r\n" + content)
        self.hang_up(after_the_client=not self.pipeline)


class Server(uvicorn.Server):
    def __init__(self, settings: Settings, app: ASGIApp) -> None:
        self._patience = settings.client_timeout_seconds
        config = uvicorn.Config(
            app,
            http=HttpConnection,
            ws="none",
            interface="asgi3",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=DRAIN_SECONDS,
        )
        super().__init__(config)

    async def on_tick(self, counter: int) -> bool:
        if counter % _TICKS_A_SECOND == 0:
            for connection in list(self.server_state.connections):
                if isinstance(connection, HttpConnection):
                    connection.drop_if_stalled(self._patience)
        return await super().on_tick(counter)
