"""Health, metrics and the inference protocol's metadata."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from app.core.dependencies import Db
from app.core.errors import unavailable
from app.keys.access import may
from app.serving import open_inference
from app.serving.metrics import Scrape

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
    if not await request.app.state.cache.confirm():
        request.app.state.cache.stale_or_refuse()
    return {"ready": True}


@router.get("/metrics", tags=_OPERATIONS, dependencies=[may("read")], response_class=PlainTextResponse)
def metrics(database: Db) -> Response:
    """Prometheus figures, summed over this server's workers."""
    with database.read() as connection:
        return Response(Scrape(connection).page(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/v2", tags=_INFERENCE)
async def server_metadata() -> dict[str, Any]:
    """The server's name, version and protocol extensions."""
    return {"name": "linserve", "version": version("linserve"), "extensions": ["binary_tensor_data"]}


@router.get("/v2/models/{name}", tags=_INFERENCE, dependencies=[may("predict")])
async def model_metadata(name: str, request: Request) -> dict[str, Any]:
    """A deployment's input and output tensors."""
    return open_inference.metadata(name, await request.app.state.snapshots.of_deployment(name))


@router.get("/v2/models/{name}/ready", tags=_INFERENCE, dependencies=[may("predict")])
async def model_ready(name: str, request: Request) -> dict[str, Any]:
    """The deployment exists, and is loaded."""
    await request.app.state.snapshots.of_deployment(name)
    return {"name": name, "ready": True}
