"""linserve's own protocol: `predict` and `predict_proba`."""

from functools import partial
from typing import Any

import numpy as np
import orjson

from app.core.errors import Problem, invalid
from app.core.validation import validate
from app.serving.parsing import parse_object
from app.serving.schemas import PredictRequest
from app.serving.snapshot import Snapshot
from app.serving.wire import JSON, Headers, Reply
from models.arrays import Floats
from models.errors import Notice
from models.model import Model
from models.reading import Reader

_MOST_CONTRIBUTIONS = 1_000_000


def predict(snapshot: Snapshot, body: bytes, _: Headers, notices: list[Notice]) -> Reply:
    predicted, rest = _answer(snapshot, body, notices)
    if decision := snapshot.decision:
        answer = {
            "predictions": decision.name(decision.decide(predicted)),
            "probabilities": predicted,
            "classes": decision.classes,
            "threshold": snapshot.threshold,
            **rest,
        }
    else:
        answer = {"predictions": predicted, **rest}
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), JSON


def predict_proba(snapshot: Snapshot, body: bytes, _: Headers, notices: list[Notice]) -> Reply:
    if snapshot.decision is None:
        raise invalid(
            "no_probabilities", "This model is a regression, which has no probabilities. Use predict."
        )
    predicted, rest = _answer(snapshot, body, notices)
    answer = {"probabilities": predicted, "classes": snapshot.decision.classes, **rest}
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), JSON


def _answer(snapshot: Snapshot, body: bytes, notices: list[Notice]) -> tuple[Floats, dict[str, Any]]:
    request = parse_object(body, bulk=("instances",))
    instances: Any = request.get("instances")
    if type(instances) is np.ndarray:
        read = partial(Reader.matrix, matrix=instances)
        request["instances"] = instances = [None] * len(instances)  # The schema only counts them.
    else:
        read = partial(Reader.records, records=instances)
    # The commonest request has nothing more in it for the schema to check.
    if not (len(request) == 1 and type(instances) is list and instances):
        validate(PredictRequest, request)
    if explained := request.get("explain"):
        _limit_explanations(snapshot.scorer.model, len(instances))
    cells, predicted, warnings = snapshot.predict(len(instances), read, request.get("ids"))
    rest = {"revision": snapshot.revision, "model": snapshot.model_id, "warnings": warnings + notices}
    return predicted, {**rest, "explanations": _explanations(snapshot, cells)} if explained else rest


def _limit_explanations(model: Model, rows: int) -> None:
    width = len(model.intercept) * (len(model.encoder.inputs) + len(model.encoder.products))
    if rows > (most := max(_MOST_CONTRIBUTIONS // width, 1)):
        raise Problem(413, "too_many_rows", f"This model explains {most} rows a request. Send fewer.")


def _explanations(snapshot: Snapshot, cells: Floats) -> list[list[dict[str, Any]]]:
    explainer, names = snapshot.explainer, snapshot.scorer.reader.names
    outputs = list(zip(snapshot.scorer.model.outputs, explainer.base.tolist(), strict=True))
    return [
        [
            {"output": output, "base": base, "contributions": dict(zip(names, parts, strict=True))}
            for (output, base), parts in zip(outputs, row, strict=True)
        ]
        for row in explainer.contributions(cells).tolist()
    ]
