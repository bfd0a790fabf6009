"""These routes give health, metrics and the inference protocol's metadata."""

from importlib.metadata import version
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.core.dependencies import Reports
from app.core.errors import unavailable
from app.keys.access import may
from app.serving.metrics import scrape
from app.serving.protocols import open_inference

router = APIRouter()

_OPERATIONS: list[Any] = ["operations"]
_INFERENCE: list[Any] = ["inference protocol"]


@router.get("/healthz", tags=_OPERATIONS)
@router.get("/v2/health/live", tags=_INFERENCE)
async def live() -> dict[str, bool]:
    """The worker is running."""
    return {"live": True}


@router.get("/readyz", tags=_OPERATIONS)
@router.get("/v2/health/ready", tags=_INFERENCE)
async def ready(request: Request) -> dict[str, bool]:
    """The worker would answer a prediction now."""
    if request.app.state.stopping():
        raise unavailable("stopping", "The server is shutting down.")
    if not await request.app.state.freshness.confirm():
        request.app.state.freshness.stale_or_refuse()
    return {"ready": True}


@router.get("/metrics", tags=_OPERATIONS, dependencies=[may("read")], response_class=PlainTextResponse)
async def metrics(reports: Reports) -> Response:
    """Prometheus figures, summed over this server's workers."""
    response = await reports.respond(scrape)
    response.headers["Content-Type"] = CONTENT_TYPE_PLAIN_0_0_4
    return response


@router.get("/v2", tags=_INFERENCE)
async def server_metadata() -> dict[str, Any]:
    """The server's name, version and protocol extensions."""
    return {"name": "linserve", "version": version("linserve"), "extensions": ["binary_tensor_data"]}


@router.get(
    "/v2/models/{name}", tags=_INFERENCE, response_model=dict[str, Any], dependencies=[may("predict")]
)
async def model_metadata(name: str, request: Request) -> Response:
    """A deployment's input and output tensors."""
    metadata = open_inference.metadata(await request.app.state.snapshots.of_deployment(name))
    return Response(orjson.dumps(metadata), media_type="application/json")


@router.get("/v2/models/{name}/ready", tags=_INFERENCE, dependencies=[may("predict")])
async def model_ready(name: str, request: Request) -> dict[str, Any]:
    """The deployment exists, and is loaded."""
    await request.app.state.snapshots.of_deployment(name)
    return {"name": name, "ready": True}
