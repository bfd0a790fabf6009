"""linserve's own protocol has the calls `predict` and `predict_proba`."""

from functools import partial
from hashlib import blake2b
from typing import Any

import numpy as np
import orjson

from app.core.errors import invalid
from app.core.validation import validate
from app.monitoring.prediction_log import Ids
from app.serving.protocols.base import JSON, Headers, Reply, WireProtocol
from app.serving.protocols.parsing import parse_object
from app.serving.schemas import PredictRequest
from app.serving.snapshot import Question, Snapshot
from models.arrays import Floats
from models.errors import Notice
from models.features.reading import Reader, Reading
from models.prediction import Prediction


class Predict(WireProtocol):
    paths = "/v1/deployments/{name}/predict", "/v1/models/{id}/predict"

    def parse(self, snapshot: Snapshot, body: bytes, headers: Headers) -> Question:
        return _question(body, headers)

    def write(
        self, snapshot: Snapshot, question: Question, prediction: Prediction, warnings: list[Notice]
    ) -> Reply:
        predicted = prediction.predicted
        answer: dict[str, Any] = {"predictions": predicted}
        if (policy := snapshot.policy) and prediction.verdicts is not None:
            answer = {
                "predictions": policy.name(prediction.verdicts),
                "probabilities": predicted,
                "classes": policy.classes,
                "threshold": policy.shown_threshold,
            }
        return _reply(answer, snapshot, question, prediction, warnings)


class PredictProba(WireProtocol):
    paths = "/v1/deployments/{name}/predict_proba", "/v1/models/{id}/predict_proba"

    def parse(self, snapshot: Snapshot, body: bytes, headers: Headers) -> Question:
        if snapshot.policy is None:
            detail = "This model is a regression, which has no probabilities. Use predict."
            raise invalid("no_probabilities", detail)
        return _question(body, headers)

    def write(
        self, snapshot: Snapshot, question: Question, prediction: Prediction, warnings: list[Notice]
    ) -> Reply:
        answer = {"probabilities": prediction.predicted, "classes": snapshot.scorer.model.classes}
        return _reply(answer, snapshot, question, prediction, warnings)


def _question(body: bytes, headers: Headers) -> Question:
    request = parse_object(body, bulk=("instances",))
    instances: Any = request.get("instances")
    if type(instances) is np.ndarray:
        read = partial(Reader.matrix, matrix=instances)
        instances = [None] * len(instances)  # The schema only counts them.
        request["instances"] = instances
    else:
        read = partial(Reader.records, records=instances)
    # The commonest request has nothing more in it for the schema to check.
    if len(request) == 1 and type(instances) is list and instances:
        return Question(len(instances), read)
    checked = validate(PredictRequest, request)
    key = headers.get(b"idempotency-key")
    digest = int.from_bytes(blake2b(key, digest_size=7).digest()) if key else None
    return Question(len(instances), read, Ids(checked.ids, digest) if checked.ids else None, checked.explain)


def _reply(
    answer: dict[str, Any],
    snapshot: Snapshot,
    question: Question,
    prediction: Prediction,
    warnings: list[Notice],
) -> Reply:
    answer["revision"] = snapshot.revision
    answer["model"] = snapshot.model_id
    answer["warnings"] = warnings
    if question.explain:
        answer["explanations"] = _explanations(snapshot, prediction.reading)
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY), JSON


def _explanations(snapshot: Snapshot, reading: Reading) -> list[orjson.Fragment]:
    """Each row becomes text at once, as its dictionaries take ten times the memory."""
    explainer = snapshot.loaded.explainer
    names = snapshot.scorer.reader.names
    outputs = list(zip(snapshot.scorer.model.outputs, explainer.base.tolist(), strict=True))

    def explain(row: Floats) -> orjson.Fragment:
        entries = [
            {"output": output, "base": base, "contributions": dict(zip(names, parts, strict=True))}
            for (output, base), parts in zip(outputs, row.tolist(), strict=True)
        ]
        return orjson.Fragment(orjson.dumps(entries).decode())  # The bytes would keep a kilobyte to spare.

    return list(map(explain, explainer.contributions(reading)))
