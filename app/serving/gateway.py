"""The gateway is the outermost ASGI application. It gives every request its id, caller, limit and errors.

Predictions are answered here too: FastAPI's routing would cost more than all the rest of one.
"""

import itertools
import logging
import re
import secrets
import traceback
from collections.abc import Awaitable, Callable
from contextlib import closing
from functools import partial
from time import monotonic
from typing import TypeAlias

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.errors import Problem, as_problem
from app.core.limits import ByteLimit
from app.core.settings import MiB, Settings
from app.serving.bodies import RequestBody, RoutedBody
from app.serving.cache import Cache
from app.serving.callers import Callers, is_public
from app.serving.capacity import SMALL_BYTES, BulkWork, InFlight
from app.serving.freshness import Freshness
from app.serving.loading import SnapshotLoader
from app.serving.predictor import answer
from app.serving.protocols.base import Headers, Reply
from app.serving.protocols.endpoints import LONGEST_PATH, Endpoint, find_endpoint, protocol_of_errors
from app.serving.snapshot import Snapshot
from app.serving.timing import RequestTimer

log = logging.getLogger(__name__)

SendReply: TypeAlias = Callable[[Send, int, Reply, bytes], Awaitable[None]]
"""Such a function sends a status, a reply and the request's id."""

_PIECE_BYTES = MiB // 4
"""A large answer is sent in pieces of this size, so that the server never holds a copy of it all."""
_is_request_id = re.compile(rb"[\w.:-]{1,100}").fullmatch
_CALLERS_ID = re.compile(r"(?<=/predictions/).+", re.DOTALL)


async def send_reply(send: Send, status: int, reply: Reply, request_id: bytes) -> None:
    """This returns when the client has taken nearly all, so that a slow one's bytes stay counted."""
    content, headers = reply
    headers += ((b"x-request-id", request_id), (b"content-length", b"%d" % len(content)))
    await send({"type": "http.response.start", "status": status, "headers": headers})
    for start in range(0, len(content), _PIECE_BYTES):
        piece = content[start : start + _PIECE_BYTES]
        await send({"type": "http.response.body", "body": piece, "more_body": True})
    await send({"type": "http.response.body", "body": b""})


class Gateway:
    """A server may note each request's arrival in its scope as `began`, and bring a quicker `send_small`."""

    def __init__(
        self,
        api: ASGIApp,
        settings: Settings,
        cache: Cache,
        freshness: Freshness,
        callers: Callers,
        snapshots: SnapshotLoader,
        send_small: SendReply = send_reply,
    ) -> None:
        self._api = api
        self._cache = cache
        self._freshness = freshness
        self._callers = callers
        self._snapshots = snapshots
        self._send_small = send_small
        self._timer = RequestTimer()
        self._request_ids = map((secrets.token_hex(4).encode() + b"-%x").__mod__, itertools.count())
        self._limit = ByteLimit(settings, "max_body_bytes", "Many rows are a batch job.")
        self._in_flight = InFlight(settings.max_in_flight_bytes)
        self._bulk = BulkWork()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._api(scope, receive, send)  # FastAPI runs the lifespan.
            return
        began = scope.get("began") or monotonic()
        path = scope["path"]
        headers: Headers = dict(scope["headers"])
        given = headers.get(b"x-request-id")
        scope["request_id"] = given if given and _is_request_id(given) else next(self._request_ids)
        endpoint = find_endpoint(path) if scope["method"] == "POST" and len(path) <= LONGEST_PATH else None
        body = RequestBody(receive, headers, self._in_flight)
        deployment = None
        problem = None
        try:
            if endpoint or not is_public(path):
                current = self._freshness.is_current(began) or await self._freshness.confirm()
                notices = [] if current else [self._freshness.stale_or_refuse()]
                key = headers.get(b"authorization", b"")
                caller = self._callers.known(key) or await self._callers.look_up(key)
                scope["caller"] = caller
            if endpoint:
                caller.require("predict", endpoint.deployment)
                content = await body.read(self._limit)
                snapshot = self._cache.get(endpoint.subject) or await self._load(endpoint)
                deployment = endpoint.deployment  # Only names that exist become labels, which bounds those.
                asked = endpoint.protocol, snapshot, content, headers, body, notices
                is_bulky = len(content) > SMALL_BYTES and self._bulk.takes(len(content))
                reply = None if is_bulky else answer(*asked, True)
                reply = reply or await self._bulk.run(partial(answer, *asked, False))
                assert reply
                await self._reply(scope, send, 200, reply)
            else:
                await self._delegate(scope, receive, send, headers, body)
        except Exception as error:
            problem = as_problem(error)
            _clear_frames(error)
            if "status" not in scope:  # Otherwise the answer has begun, and can only be cut short.
                await self._refuse(scope, send, endpoint, problem)
        finally:
            if body.claimed:
                body.release()
        route = endpoint.route if endpoint else getattr(scope.get("route"), "path", "other")
        seconds = monotonic() - began
        self._timer.observe((scope["method"], route, scope["status"], deployment), seconds)
        if problem or not (endpoint or scope["method"] == "GET"):
            _log(scope, problem, seconds)

    async def _load(self, endpoint: Endpoint) -> Snapshot:
        load = self._snapshots.of_deployment if endpoint.deployment else self._snapshots.of_model
        return await load(endpoint.name)

    async def _delegate(
        self, scope: Scope, receive: Receive, send: Send, headers: Headers, body: RequestBody
    ) -> None:
        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                scope["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", scope["request_id"])]
            await send(message)

        if not headers.get(b"content-type", b"").lower().startswith(b"multipart/"):
            # FastAPI is to parse any body as JSON, whatever `curl -d` calls it.
            scope["headers"] = list((headers | {b"content-type": b"application/json"}).items())
        routed = RoutedBody(body, receive, self._limit, self._bulk)
        scope["body"] = routed
        with closing(routed), self._bulk.other_request():
            is_empty = headers.get(b"content-length", b"0") == b"0" and b"transfer-encoding" not in headers
            if is_empty or scope["method"] == "DELETE":
                await routed.take()  # No route reads such a body, and yet its client may leave.
            await self._api(scope, routed.receive, stamped)

    def _reply(self, scope: Scope, send: Send, status: int, reply: Reply) -> Awaitable[None]:
        scope["status"] = status
        sender = self._send_small if len(reply[0]) <= SMALL_BYTES else send_reply
        return sender(send, status, reply, scope["request_id"])

    async def _refuse(self, scope: Scope, send: Send, endpoint: Endpoint | None, problem: Problem) -> None:
        protocol = endpoint.protocol if endpoint else protocol_of_errors(scope["path"])
        headers = {"content-type": protocol.error_type, **problem.headers}
        pairs = tuple((name.encode(), value.encode()) for name, value in headers.items())
        await self._reply(scope, send, problem.status, (protocol.write_error(problem), pairs))


def _clear_frames(error: BaseException | None) -> None:
    """An error and its frames refer to each other, and would keep a parsed body until the next collection."""
    while error:
        traceback.clear_frames(error.__traceback__)
        error.__traceback__ = None
        cause = error.__context__
        error.__context__ = None
        error = cause


def _log(scope: Scope, problem: Problem | None, seconds: float) -> None:
    """A problem's detail, the query and a row's id stay out, as they are the caller's data."""
    entry = {
        "method": scope["method"],
        "path": _CALLERS_ID.sub("{id}", scope["path"][:LONGEST_PATH]),
        "status": scope["status"],
        "request_id": scope["request_id"].decode(),
        "key_id": scope["caller"].id if "caller" in scope else None,
        "code": problem and problem.code,
        "seconds": round(seconds, 4),
    }
    log.log(logging.WARNING if scope["status"] >= 500 else logging.INFO, "request", extra=entry)
