"""linserve's own protocol: `predict` and `predict_proba`."""

from functools import partial
from typing import Any

import numpy as np
import orjson
import simdjson

from app.core.errors import Problem, invalid
from app.core.validation import validate
from app.serving.schemas import PredictRequest
from app.serving.snapshot import Snapshot
from app.serving.wire import JSON, Headers, Reply, parse_object
from models.arrays import Floats
from models.errors import Notice
from models.explanation import explain
from models.model import Model
from models.reading import Reader

_MOST_CONTRIBUTIONS = 1_000_000
_LARGE = 8192
_U, _L = b"ul"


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
    model = snapshot.scorer.model
    if len(body) > _LARGE and (matrix := _as_matrix(body, len(model.encoder.inputs))) is not None:
        request, rows, read = {}, len(matrix), partial(Reader.matrix, matrix=matrix)
    else:
        request = parse_object(body)
        instances = request.get("instances")
        # The commonest request has nothing more in it for the schema to check.
        if not (len(request) == 1 and type(instances) is list and instances):
            instances = validate(PredictRequest, request).instances
        # With no u there is no true, and with no l no false. Looking for one byte is all but free.
        booleans = _U in body or _L in body
        rows, read = len(instances), partial(Reader.records, records=instances, booleans=booleans)
    if explained := request.get("explain"):
        _limit_explanations(model, rows)
    cells, predicted, warnings = snapshot.predict(rows, read, request.get("ids"))
    rest = {"revision": snapshot.revision, "model": snapshot.model_id, "warnings": warnings + notices}
    return predicted, {**rest, "explanations": _explanations(model, cells)} if explained else rest


def _as_matrix(body: bytes, width: int) -> Floats | None:
    """A request that is nothing but full rows of numbers, read without making an object of each."""
    if body.find(b"{", 16) > 0:
        return None
    try:
        request: Any = simdjson.Parser().parse(body)
        rows = request["instances"]
        # The buffer flattens any nesting, which the count of brackets rules out.
        if len(request) == 1 and set(map(len, rows)) == {width} and body.count(b"[") == len(rows) + 1:
            return np.frombuffer(rows.as_buffer(of_type="d")).reshape(len(rows), width)
    except (ValueError, TypeError, LookupError, RuntimeError, AttributeError):
        pass  # The usual path names the fault.
    return None


def _limit_explanations(model: Model, rows: int) -> None:
    width = len(model.intercept) * (len(model.encoder.inputs) + len(model.encoder.products))
    if rows > (most := max(_MOST_CONTRIBUTIONS // width, 1)):
        raise Problem(413, "too_many_rows", f"This model explains {most} rows a request. Send fewer.")


def _explanations(model: Model, cells: Floats) -> list[list[dict[str, Any]]]:
    names = [input.name for input in model.encoder.inputs]
    bases, contributions = explain(model, cells)
    outputs = list(zip(model.outputs, bases.tolist(), strict=True))
    return [
        [
            {"output": output, "base": base, "contributions": dict(zip(names, parts, strict=True))}
            for (output, base), parts in zip(outputs, row, strict=True)
        ]
        for row in contributions.tolist()
    ]
