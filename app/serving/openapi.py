"""The OpenAPI document: FastAPI's, plus what the gateway does, which FastAPI never sees."""

from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi

from app.core.errors import ProblemDocument
from app.keys.access import may
from app.serving.open_inference import InferRequest
from app.serving.schemas import Answer, PredictRequest
from app.serving.wire import problem_type

predictions = APIRouter(dependencies=[may("predict")])
"""Signatures alone. The gateway answers these POSTs first."""


@predictions.post("/v1/deployments/{name}/predict", tags=["predicting"], response_model=Answer)
def predict(name: str, request: PredictRequest) -> None:
    """Decisions and probabilities, under the deployment's current threshold."""


@predictions.post("/v1/deployments/{name}/predict_proba", tags=["predicting"], response_model=Answer)
def predict_proba(name: str, request: PredictRequest) -> None:
    """Probabilities alone."""


@predictions.post("/v1/models/{id}/predict", tags=["predicting"], response_model=Answer)
def predict_with_model(id: str, request: PredictRequest) -> None:
    """Try a model without deploying it, at the default threshold. Nothing is recorded."""


@predictions.post("/v1/models/{id}/predict_proba", tags=["predicting"], response_model=Answer)
def predict_proba_with_model(id: str, request: PredictRequest) -> None:
    """A bare model's probabilities."""


@predictions.post(
    "/v2/models/{name}/infer",
    tags=["inference protocol"],
    response_model=dict[str, Any],
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def infer(name: str, request: InferRequest) -> None:
    """The outputs `predict` and `predict_proba`, with the threshold and revision in `parameters`."""


def describe(api: FastAPI) -> dict[str, Any]:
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
                content = {problem_type(path): problem}
                operation["responses"][status] = {"description": meaning, "content": content}
    return document
