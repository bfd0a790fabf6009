"""A serving worker hands work that grows with a model, a log or a file to the reporter or the previewer.

A call is one connection to a Unix socket, in a folder that only the service's user can open. The worker sends
a function and its arguments. The other process calls it with a database connection of its own, and sends back
the result, or a document that the worker passes on to its client piece by piece.
"""

import asyncio
import pickle
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeAlias, TypeVar

from fastapi import Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection
from starlette.types import Receive, Scope, Send

from app.core.errors import Problem, client_gone, unavailable
from app.core.settings import MiB

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Work: TypeAlias = Callable[Concatenate[Connection, Arguments], Result]

PIECE_BYTES = MiB // 4
"""A document is passed on in pieces of this size, and one that is no larger is sent whole."""
LENGTH_BYTES = 8
"""A pickled reply follows its length, which is an integer of this many bytes."""

_MAX_RUNNING = 2
"""This many calls of one function run at a time. Each function has its own limit, so none starves another."""
_BACKLOG = 2 * _MAX_RUNNING
"""With more calls of one function under way than this, a new call would wait for more than one round."""
_MAX_WAITING = 256
"""Further calls of one function are refused, so that a flood of them takes bounded memory."""
_TRIES = 2
"""A process that died is replaced, and its socket holds the second try until the new process is ready."""
_MAX_DOWNLOADS = 32
"""A large document takes disk space until its client has read it."""


@dataclass(frozen=True)
class Call:
    work: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any]
    wants_document: bool


@dataclass(frozen=True)
class Reply:
    result: Any = None
    problem: Problem | None = None
    document_bytes: int = 0
    """A large document of this many bytes follows the reply on the connection."""


class Reporter:
    """A worker calls the reporter or the previewer through this client. The calls must only read."""

    def __init__(self, address: Path) -> None:
        self._address = address
        self._turns = defaultdict[object, asyncio.Semaphore](lambda: asyncio.Semaphore(_MAX_RUNNING))
        self._waiting = Counter[object]()
        self._downloads: set[Response] = set()
        self._client_has_left: Callable[[], bool] = lambda: False
        self._may_refuse = True

    def for_client(self, has_left: Callable[[], bool]) -> Self:
        """The result shares this one's turns, and drops a call whose client has left when its turn comes."""
        view = copy(self)
        view._client_has_left = has_left
        return view

    def after_commit(self) -> Self:
        """The result is never too busy, as a refusal would have the client repeat its write."""
        view = copy(self)
        view._may_refuse = False
        return view

    def is_backed_up(self, work: Callable[..., Any]) -> bool:
        """Returns whether calls of this function are already queueing for a turn."""
        return self._waiting[work] > _BACKLOG

    async def call(
        self, work: Work[Arguments, Result], *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Result:
        """Returns the function's result, which must be small."""
        reply, _, writer = await self._ask(Call(work, arguments, keywords, wants_document=False))
        writer.close()
        result: Result = reply.result
        return result

    async def respond(
        self, work: Work[Arguments, Any], *arguments: Arguments.args, **keywords: Arguments.kwargs
    ) -> Response:
        """Responds with the function's result as JSON, of any size. An iterator of bytes is sent as it is."""
        reply, reader, writer = await self._ask(Call(work, arguments, keywords, wants_document=True))
        if not reply.document_bytes:
            writer.close()
            return Response(reply.result, media_type="application/json")
        if self._may_refuse and len(self._downloads) >= _MAX_DOWNLOADS:
            writer.close()
            raise unavailable("busy", "Too many large answers are being read. Try again.")
        return _Download(reader, writer, reply.document_bytes, self._downloads)

    async def _ask(self, call: Call) -> tuple[Reply, asyncio.StreamReader, asyncio.StreamWriter]:
        async with self._turn(call.work):
            for _ in range(_TRIES):
                with suppress(OSError, asyncio.IncompleteReadError):
                    return await self._exchange(call)
        raise unavailable("report_failed", "The process that works this out has stopped. Try again.")

    async def _exchange(self, call: Call) -> tuple[Reply, asyncio.StreamReader, asyncio.StreamWriter]:
        reader, writer = await asyncio.open_unix_connection(self._address, limit=PIECE_BYTES)
        try:
            writer.write(pickle.dumps(call))
            length = int.from_bytes(await reader.readexactly(LENGTH_BYTES))
            reply: Reply = pickle.loads(await reader.readexactly(length))
            if reply.problem:
                raise reply.problem
        except BaseException:
            writer.close()
            raise
        return reply, reader, writer

    @asynccontextmanager
    async def _turn(self, work: object) -> AsyncIterator[None]:
        if self._may_refuse and self._waiting[work] >= _MAX_WAITING:
            raise unavailable("busy", "Too many requests of this kind are waiting. Try again.")
        self._waiting[work] += 1
        try:
            async with self._turns[work]:
                if self._client_has_left():
                    raise client_gone()
                yield
        finally:
            self._waiting[work] -= 1


class _Download(StreamingResponse):
    """This response reads a document from the other process only as fast as the client takes it."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, size: int, under_way: set[Response]
    ) -> None:
        super().__init__(
            _pieces(reader), headers={"Content-Length": str(size)}, media_type="application/json"
        )
        self._writer = writer
        self._under_way = under_way

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._under_way.add(self)
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._under_way.remove(self)
            self._writer.close()


async def _pieces(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while piece := await reader.read(PIECE_BYTES):
        yield piece
