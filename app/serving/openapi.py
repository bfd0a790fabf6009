"""The OpenAPI document is FastAPI's, with the requests added whose bodies FastAPI never sees."""

import threading
from functools import cache
from typing import Any

import orjson
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from starlette.routing import Route

from app.core.errors import ProblemDocument
from app.jobs.submitting import IdempotencyKey
from app.keys.access import may
from app.registry.exchange.schemas import Exported, Fitted
from app.registry.schemas import ModelDocument
from app.serving.protocols.endpoints import protocol_of_errors
from app.serving.protocols.open_inference import InferRequest
from app.serving.schemas import Answer, PredictRequest

signatures = APIRouter(dependencies=[may("predict")])
"""These routes are only signatures. The gateway answers their POSTs first, and one earlier route does."""


@signatures.post("/v1/models", tags=["models"], status_code=201, response_model=ModelDocument)
def create_model(body: Fitted | Exported, idempotency_key: IdempotencyKey = None) -> None:
    """Import an exported document, or a scikit-learn estimator's numbers."""


@signatures.post("/v1/deployments/{name}/predict", tags=["predicting"], response_model=Answer)
def predict(name: str, request: PredictRequest, idempotency_key: IdempotencyKey = None) -> None:
    """Decisions and probabilities, under the deployment's current threshold."""


@signatures.post("/v1/deployments/{name}/predict_proba", tags=["predicting"], response_model=Answer)
def predict_proba(name: str, request: PredictRequest, idempotency_key: IdempotencyKey = None) -> None:
    """Probabilities alone."""


@signatures.post("/v1/models/{id}/predict", tags=["predicting"], response_model=Answer)
def predict_with_model(id: str, request: PredictRequest) -> None:
    """Try a model without deploying it, at the default threshold. Nothing is recorded."""


@signatures.post("/v1/models/{id}/predict_proba", tags=["predicting"], response_model=Answer)
def predict_proba_with_model(id: str, request: PredictRequest) -> None:
    """A bare model's probabilities."""


@signatures.post(
    "/v2/models/{name}/infer",
    tags=["inference protocol"],
    response_model=dict[str, Any],
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def infer(name: str, request: InferRequest) -> None:
    """The outputs `predict` and `predict_proba`, with the threshold and revision in `parameters`."""


def serve_document(api: FastAPI) -> None:
    """FastAPI's own route would build the document on the event loop, which takes over half a second."""
    text = cache(lambda: orjson.dumps(_describe(api)))
    building = threading.Lock()

    def document(_: Request) -> Response:
        with building:
            return Response(text(), media_type="application/json")

    api.router.routes.insert(0, Route("/openapi.json", document, include_in_schema=False))


def _describe(api: FastAPI) -> dict[str, Any]:
    document = get_openapi(
        title=api.title, version=api.version, description=api.description, routes=api.routes
    )
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        del schemas[unused]
    schemas.setdefault("ProblemDocument", ProblemDocument.model_json_schema())
    example = {"title": "Not Found", "status": 404, "code": "job_not_found", "detail": "There is no job 'x'."}
    problem = {"schema": {"$ref": "#/components/schemas/ProblemDocument"}, "example": example}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["responses"].pop("422", None)
            for status, meaning in ("4XX", "Refused; nothing changed."), ("503", "Try again."):
                content = {protocol_of_errors(path).error_type: problem}
                operation["responses"][status] = {"description": meaning, "content": content}
    return document
