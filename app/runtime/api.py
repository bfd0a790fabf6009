"""This module gathers the routes of every package into one FastAPI application."""

from importlib.metadata import version
from typing import NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match
from starlette.types import Lifespan

from app.batches import routes as batches
from app.calibration import routes as calibration
from app.console import routes as console
from app.core.errors import Problem
from app.core.validation import invalid_request
from app.datasets import routes as datasets
from app.deployments import routes as deployments
from app.jobs import routes as jobs
from app.keys import routes as keys
from app.registry import routes as registry
from app.registry.exchange import routes as exchange
from app.serving import routes as serving
from app.serving.openapi import serve_document, signatures
from app.training import routes as training

_DESCRIPTION = """Upload a table, train a linear model, deploy it, predict, and move its threshold live.

Send a key as `Authorization: Bearer KEY`. Errors are problem documents: `code` is stable, and `detail` names
the cause."""


def create_api(lifespan: Lifespan[FastAPI]) -> FastAPI:
    api = FastAPIOffline(
        title="linserve",
        version=version("linserve"),
        description=_DESCRIPTION,
        lifespan=lifespan,
        redoc_url=None,
        static_url="/docs/static",
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    for routes in (
        datasets,
        training,
        calibration,
        jobs,
        exchange,
        registry,
        deployments,
        batches,
        keys,
        serving,
        console,
    ):
        api.include_router(routes.router)
    api.include_router(signatures)
    for kind in (RequestValidationError, HTTPException, Exception):
        api.add_exception_handler(kind, _pass_to_gateway)
    serve_document(api)
    return api


async def _pass_to_gateway(request: Request, error: Exception) -> NoReturn:
    """The gateway writes every problem document, so FastAPI must not answer errors in its own way."""
    match error:
        case RequestValidationError():
            raise invalid_request(error.errors())
        case HTTPException(__cause__=Problem() | ClientDisconnect() as cause):
            raise cause  # FastAPI wraps whatever stops it from reading a body.
        case HTTPException(status_code=404):
            raise Problem(404, "route_not_found", f"There is no {request.method} here. See /docs.")
        case HTTPException(status_code=405):
            allowed = {"Allow": ", ".join(_allowed_methods(request))}
            raise Problem(
                405, "method_not_allowed", f"There is no {request.method} here. See /docs.", allowed
            )
        case HTTPException():
            raise Problem(error.status_code, "invalid_request", f"{error.detail}.", error.headers)
    raise error


def _allowed_methods(request: Request) -> list[str]:
    """Returns every method that the path takes. Starlette names only those of the first matching route."""
    scope = {"type": "http", "path": request.scope["path"], "root_path": "", "headers": []}
    return [
        method
        for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
        if any(route.matches(scope | {"method": method})[0] == Match.FULL for route in request.app.routes)
    ]
