"""A request's body is taken in here, under a limit, however it is sent."""

import asyncio
import zlib
from collections.abc import AsyncIterator, Iterator

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from app.core.counting import count
from app.core.errors import Problem, invalid
from app.core.limits import ByteLimit
from app.serving.capacity import BULKY_BYTES, SMALL_BYTES, BulkWork, InFlight
from app.serving.protocols.base import Headers

_MOST_CONTAINERS = 600_000
"""A body may have so many arrays and objects. Each takes some twenty times its text once it is parsed."""
_PACED_BYTES = BULKY_BYTES // 4
"""FastAPI parses and validates a body several times more slowly than a prediction's is."""
_MOST_MEMBERS = 10_000
"""Each member of a gzip body takes a turn of the event loop, however small it is."""
_ENCODING = "A body with a Content-Encoding must be whole gzip or deflate."


class RequestBody:
    """A body also holds its request's claim on the bytes in flight, until `release`."""

    __slots__ = ("_headers", "_in_flight", "_receive", "claimed")

    def __init__(self, receive: Receive, headers: Headers, in_flight: InFlight) -> None:
        self._receive = receive
        self._headers = headers
        self._in_flight = in_flight
        self.claimed = 0

    async def read(self, limit: ByteLimit) -> bytes:
        """The body is read whole, and unzipped."""
        length = int(self._headers.get(b"content-length", SMALL_BYTES))
        pieces: list[bytes] = []
        if length < SMALL_BYTES and length <= limit.size and b"content-encoding" not in self._headers:
            while (message := await self._next()).get("more_body"):
                pieces.append(message["body"])
            return b"".join([*pieces, message["body"]]) if pieces else message["body"]
        size = 0
        async for piece in self.stream(limit, unzip=True):
            pieces.append(piece)
            if (size := size + len(piece)) > SMALL_BYTES:
                self.claim(size - self.claimed)
        body = b"".join(pieces)
        if size > 2 * _MOST_CONTAINERS and self._count_containers(body) > _MOST_CONTAINERS:
            detail = f"The body has over {_MOST_CONTAINERS:,} arrays and objects. Many rows are a batch job."
            raise Problem(413, "body_too_large", detail)
        return body

    async def stream(self, limit: ByteLimit, *, unzip: bool) -> AsyncIterator[bytes]:
        """The body comes piece by piece. The limit holds for what is sent, and for what that unzips to."""
        limit.check(int(self._headers.get(b"content-length", 0)))
        is_zipped = unzip and self._headers.get(b"content-encoding", b"identity") != b"identity"
        unzipper = _Unzipper(limit) if is_zipped else None
        size = 0
        more = True
        while more:
            message = await self._next()
            more = message.get("more_body", False)
            limit.check(size := size + len(message["body"]))
            if unzipper is None:
                yield message["body"]
                continue
            for piece in unzipper.feed(message["body"], is_last=size > 0 and not more):
                yield piece
                await asyncio.sleep(0)  # One message may unzip to hundreds of megabytes.

    def claim(self, size: int) -> None:
        self._in_flight.claim(size, self.claimed)
        self.claimed += size

    def release(self) -> None:
        self._in_flight.release(self.claimed)
        self.claimed = 0

    async def _next(self) -> Message:
        message = await self._receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        return message

    def _count_containers(self, body: bytes) -> int:
        """The raw bytes of tensors follow the JSON, and are no part of it."""
        length = self._headers.get(b"inference-header-content-length", b"")
        text = body[: int(length)] if length.isdigit() and len(length) < 12 else body
        return count(text, "[") + count(text, "{")


class RoutedBody:
    """FastAPI reads a body through this class, which then watches for the client to leave."""

    def __init__(self, body: RequestBody, receive: Receive, limit: ByteLimit, bulk: BulkWork) -> None:
        self._body = body
        self._receive = receive
        self._limit = limit
        self._bulk = bulk
        self._taken: list[bytes] = []
        self._leaving: asyncio.Future[Message] | None = None

    async def take(self) -> None:
        """The whole body is read, for `receive` to hand on."""
        content = await self._body.read(self._limit)
        self._watch()
        if len(content) > _PACED_BYTES:
            await self._bulk.pace(len(content))
        self._taken.append(content)

    async def receive(self) -> Message:
        """FastAPI calls this in place of the server's `receive`."""
        if self._leaving is None:
            await self.take()
        if self._taken:
            return {"type": "http.request", "body": self._taken.pop()}
        assert self._leaving
        return await asyncio.shield(self._leaving)

    async def stream(self, limit: ByteLimit, *, unzip: bool) -> AsyncIterator[bytes]:
        """A route that writes its body to a file reads it this way, under a limit of its own."""
        if self._leaving is None:
            async for piece in self._body.stream(limit, unzip=unzip):
                yield piece
            self._watch()

    def has_left(self) -> bool:
        """Any thread may ask this."""
        return self._leaving is not None and self._leaving.done()

    def close(self) -> None:
        if self._leaving:
            self._leaving.cancel()

    def _watch(self) -> None:
        """After the body, the only message that can come is that the client has left."""
        self._leaving = asyncio.ensure_future(self._receive())


class _Unzipper:
    """A gzip stream may have several members, each of which must end in its checksum."""

    def __init__(self, limit: ByteLimit) -> None:
        self._limit = limit
        self._size = 0
        self._members = 1
        self._member = _new_member()

    def feed(self, data: bytes, *, is_last: bool) -> Iterator[bytes]:
        piece = b""
        while data or (len(piece) == BULKY_BYTES and not self._member.eof):
            if self._member.eof:
                self._member = _new_member()
                self._members += 1
            try:
                piece = self._member.decompress(data, BULKY_BYTES)
            except zlib.error:
                raise invalid("invalid_encoding", _ENCODING) from None
            if self._members > _MOST_MEMBERS:
                raise invalid("invalid_encoding", f"A gzip body may have {_MOST_MEMBERS:,} members.")
            self._size += len(piece)
            self._limit.check(self._size)
            data = self._member.unused_data if self._member.eof else self._member.unconsumed_tail
            yield piece
        if is_last and not self._member.eof:
            raise invalid("invalid_encoding", f"{_ENCODING} This one is cut short.")


def _new_member() -> "zlib._Decompress":
    return zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)  # It takes a gzip header or a zlib one.
