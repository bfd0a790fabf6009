"""Taking in request bodies, under a limit, however they are sent."""

import zlib

from pydantic import ByteSize
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive, Scope

from app.core.errors import Problem, invalid
from app.core.settings import Settings
from app.serving.wire import Headers


class Limit:
    def __init__(self, size: ByteSize, setting: str, remedy: str = "") -> None:
        self._size = int(size)
        self._detail = f"The body is larger than {size.human_readable()} ({setting}). {remedy}".strip()

    def check(self, size: int) -> None:
        if size > self._size:
            raise Problem(413, "body_too_large", self._detail)

    def streaming(self, receive: Receive, headers: Headers) -> Receive:
        """For a route that reads its own body, piece by piece."""
        self.check(int(headers.get(b"content-length", 0)))
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            self.check(size := size + len(message.get("body", b"")))
            return message

        return counted

    async def read(self, receive: Receive, headers: Headers) -> bytes:
        """The whole body, unzipped."""
        self.check(int(headers.get(b"content-length", 0)))
        pieces, size, more = [], 0, True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            pieces.append(message["body"])
            self.check(size := size + len(message["body"]))
            more = message.get("more_body", False)
        body = b"".join(pieces)
        return body if headers.get(b"content-encoding", b"identity") == b"identity" else self._unzip(body)

    def _unzip(self, body: bytes) -> bytes:
        try:
            body = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS).decompress(body, self._size + 1)
        except zlib.error:
            raise invalid(
                "invalid_encoding", "A body with a Content-Encoding must be gzip or deflate."
            ) from None
        self.check(len(body))
        return body


class Limits:
    """Which limit a request's body is under."""

    def __init__(self, settings: Settings) -> None:
        self.usual = Limit(settings.max_body_bytes, "LINSERVE_MAX_BODY_BYTES", "Many rows are a batch job.")
        self._import = Limit(settings.max_import_bytes, "LINSERVE_MAX_IMPORT_BYTES")
        self._upload = Limit(settings.max_upload_bytes, "LINSERVE_MAX_UPLOAD_BYTES")

    async def apply(self, scope: Scope, receive: Receive, headers: Headers) -> Receive:
        """The `receive` for FastAPI, which has no limits, and reads a body before a route's guard runs."""
        match scope["method"], scope["path"]:
            case "POST", "/v1/datasets":
                return self._upload.streaming(receive, headers)
            case "POST", "/v1/models":
                scope["caller"].require("train")
                body = await self._import.read(receive, headers)
            case _:
                body = await self.usual.read(receive, headers)
        # All but an upload are JSON, whatever `curl -d` calls them.
        scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())
        return _replay(body, receive)


def _replay(body: bytes, receive: Receive) -> Receive:
    """Hands on a body that has been read already."""
    waiting = [{"type": "http.request", "body": body}]

    async def replayed() -> Message:
        return waiting.pop() if waiting else await receive()

    return replayed
