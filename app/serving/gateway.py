"""The outermost ASGI layer. Every request gets its id, its caller, its byte limit and its errors here.

Predictions are answered here too: FastAPI's routing would cost more than all the rest of one.
"""

import itertools
import logging
import re
import secrets
from collections.abc import Awaitable
from time import monotonic

import orjson
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.core.errors import Problem, as_problem
from app.core.settings import Settings
from app.serving.bodies import Limits
from app.serving.cache import Cache
from app.serving.callers import Callers, is_public
from app.serving.endpoints import Endpoint, find_endpoint
from app.serving.server import send_whole
from app.serving.snapshot import Snapshot, Snapshots
from app.serving.timing import RequestTimer
from app.serving.wire import Headers, problem_type

log = logging.getLogger(__name__)

_is_request_id = re.compile(rb"[\w.:-]{1,100}").fullmatch


class Gateway:
    def __init__(self, api: ASGIApp, settings: Settings, cache: Cache, snapshots: Snapshots) -> None:
        self._api, self._cache, self._snapshots = api, cache, snapshots
        self._callers = Callers(settings, cache)
        self._timer = RequestTimer()
        self._request_ids = map((secrets.token_hex(4).encode() + b"-%x").__mod__, itertools.count())
        self._limits = Limits(settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers: Headers = dict(scope["headers"])
        given = headers.get(b"x-request-id")
        scope["request_id"] = given if given and _is_request_id(given) else next(self._request_ids)
        endpoint = find_endpoint(scope["path"]) if scope["method"] == "POST" else None
        deployment, problem = None, None
        try:
            if endpoint or not is_public(scope["path"]):
                current = self._cache.is_current(scope["began"]) or await self._cache.confirm()
                notices = [] if current else [self._cache.stale_or_refuse()]
                key = headers.get(b"authorization", b"")
                caller = scope["caller"] = self._callers.known(key) or await self._callers.look_up(key)
            if endpoint:
                caller.require("predict", endpoint.deployment)
                body = await self._limits.usual.read(receive, headers)
                snapshot = self._cache.entries.get(endpoint.subject) or await self._load(endpoint)
                deployment = endpoint.deployment  # Only names that exist become labels, which bounds those.
                await _reply(scope, send, 200, *endpoint.protocol(snapshot, body, headers, notices))
            else:
                await self._delegate(scope, receive, send, headers)
        except Exception as error:
            problem = as_problem(error)
            if "status" not in scope:  # Otherwise the answer has begun, and can only be cut short.
                await _refuse(scope, send, problem)
        route = endpoint.route if endpoint else getattr(scope.get("route"), "path", "other")
        seconds = monotonic() - scope["began"]
        self._timer.observe((scope["method"], route, scope["status"], deployment), seconds)
        if problem or not (endpoint or scope["method"] == "GET"):
            _log(scope, problem, seconds)

    async def _load(self, endpoint: Endpoint) -> Snapshot:
        load = self._snapshots.of_deployment if endpoint.deployment else self._snapshots.of_model
        return await load(endpoint.name)

    async def _delegate(self, scope: Scope, receive: Receive, send: Send, headers: Headers) -> None:
        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                scope["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", scope["request_id"])]
            await send(message)

        await self._api(scope, await self._limits.apply(scope, receive, headers), stamped)


def _reply(scope: Scope, send: Send, status: int, body: bytes, headers: bytes) -> Awaitable[None]:
    scope["status"] = status
    return send_whole(send, status, b"%bx-request-id: %b\r\n" % (headers, scope["request_id"]), body)


async def _refuse(scope: Scope, send: Send, problem: Problem) -> None:
    document = problem.document()
    if scope["path"].startswith("/v2"):
        document["error"] = document["detail"]  # Where Open Inference Protocol clients look.
    headers = {"content-type": problem_type(scope["path"]), **problem.headers}
    lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items()).encode()
    await _reply(scope, send, problem.status, orjson.dumps(document), lines)


def _log(scope: Scope, problem: Problem | None, seconds: float) -> None:
    """A problem's detail and the query stay out, as they may quote values."""
    entry = {name: scope[name] for name in ("method", "path", "status")} | {
        "request_id": scope["request_id"].decode(),
        "key_id": scope["caller"].id if "caller" in scope else None,
        "code": problem and problem.code,
        "seconds": round(seconds, 4),
    }
    log.log(logging.WARNING if scope["status"] >= 500 else logging.INFO, "request", extra=entry)
