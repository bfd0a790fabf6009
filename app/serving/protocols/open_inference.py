"""The Open Inference Protocol (v2, REST) is a thin adapter on the same snapshot as linserve's own."""

import itertools
from functools import partial
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import ConfigDict, Field

from app.core.errors import Problem, invalid
from app.core.validation import validate
from app.serving.protocols import tensors
from app.serving.protocols.base import JSON, Headers, Reply, WireProtocol
from app.serving.protocols.parsing import parse_object
from app.serving.protocols.tensors import Lenient, Tensor, TensorParameters, Values
from app.serving.snapshot import Question, Snapshot
from models.decisions.policies.base import Policy
from models.errors import Notice
from models.features.reading import Read, Reader
from models.prediction import Prediction

_JSON_LENGTH = b"inference-header-content-length"
_MOST_TENSORS = 50_000
_INPUT_TYPES = {
    "number": "FP64",
    "boolean": "BOOL",
    "category": "BYTES",
    "datetime": "BYTES",
    "text": "BYTES",
}
_CLASS_TYPES = {"b": "BOOL", "i": "INT64", "f": "FP64"}


class WantedOutput(Lenient):
    name: str
    parameters: TensorParameters | None = None


class InferParameters(Lenient):
    binary_data_output: bool = False


class InferRequest(Lenient):
    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [30, 2]}]}]
        }
    )

    id: str | None = None
    inputs: list[Tensor] = Field(
        min_length=1,
        max_length=_MOST_TENSORS,
        description="One [rows, inputs] tensor, or one for each input.",
    )
    outputs: list[WantedOutput] | None = Field(None, max_length=100)
    parameters: InferParameters | None = None


class OpenInference(WireProtocol):
    paths = ("/v2/models/{name}/infer",)
    prefix = "/v2"
    error_type = "application/json"  # KServe's client shows an error's cause only if it comes as plain JSON.

    def parse(self, snapshot: Snapshot, body: bytes, headers: Headers) -> Question:
        split = _json_length(headers, len(body))
        request = validate(InferRequest, parse_object(body[:split], bulk=("inputs", "data")))
        wanted = _wanted_outputs(snapshot, request)
        inputs = request.inputs
        values = tensors.decode(inputs, memoryview(body)[split:])
        if not len(values[0]):
            raise invalid("invalid_tensor", f"The tensor {inputs[0].name[:200]!r} has no rows.")
        if len(inputs) == 1:
            rows, read = _lone_tensor(inputs[0], values[0], snapshot.scorer.reader.names)
        else:
            rows, read = _named_tensors(inputs, values)
        return Question(rows, read, details=(request.id, wanted))

    def write(
        self, snapshot: Snapshot, question: Question, prediction: Prediction, warnings: list[Notice]
    ) -> Reply:
        id, wanted = question.details
        outputs = [
            tensors.encode(output, *_output(snapshot.policy, output, prediction), binary)
            for output, binary in wanted.items()
        ]
        answer = {
            "model_name": snapshot.name,
            "id": id or "",
            "parameters": _parameters(snapshot, warnings),
            "outputs": [entry for entry, _ in outputs],
        }
        head = orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY)
        if not any(wanted.values()):
            return head, JSON
        headers = (b"content-type", b"application/octet-stream"), (_JSON_LENGTH, b"%d" % len(head))
        return b"".join([head, *(data for _, data in outputs)]), headers

    def write_error(self, problem: Problem) -> bytes:
        document = problem.document()
        return orjson.dumps(document | {"error": document["detail"]})  # The protocol's clients look there.


def metadata(snapshot: Snapshot) -> dict[str, Any]:
    policy = snapshot.policy
    inputs = snapshot.scorer.reader.inputs
    width = [len(policy.classes)] if policy else []
    shape = [-1, *width] if policy and policy.per_label else [-1]
    outputs = [{"name": "predict", "datatype": _prediction_type(policy), "shape": shape}]
    if policy:
        outputs.append({"name": "predict_proba", "datatype": "FP64", "shape": [-1, *width]})
    return {
        "name": snapshot.name,
        "versions": [],
        "platform": "linserve",
        "inputs": [{"name": i.name, "datatype": _INPUT_TYPES[i.type], "shape": [-1]} for i in inputs],
        "outputs": outputs,
        "parameters": _parameters(snapshot, []),
    }


def _json_length(headers: Headers, size: int) -> int:
    given = headers.get(_JSON_LENGTH)
    if given is None:
        return size
    if not (given.isdigit() and len(given) < 12 and int(given) <= size):
        raise invalid(
            "invalid_tensor", f"Inference-Header-Content-Length must be from 0 to the body's {size}."
        )
    return int(given)


def _wanted_outputs(snapshot: Snapshot, request: InferRequest) -> dict[str, bool]:
    """The result maps each output's name to whether it goes as bytes."""
    offered = ["predict", "predict_proba"] if snapshot.policy else ["predict"]
    binary = bool(request.parameters and request.parameters.binary_data_output)
    wanted = {}
    for output in request.outputs or ():
        if output.name not in offered:
            raise invalid("unknown_output", f"There is no output {output.name[:200]!r}; there is {offered}.")
        asked = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = binary if asked is None else asked
    return wanted or dict.fromkeys(offered, binary)


def _lone_tensor(tensor: Tensor, values: Values, names: list[str]) -> tuple[int, Read]:
    width = len(names)
    if width > 1 and len(tensor.shape) == 1 and tensor.name in names:
        return _named_tensors([tensor], [values])  # It is one input's column, and the others are lacking.
    if tensor.shape[-1] != width and not (len(tensor.shape) == width == 1):
        detail = f"A lone tensor must have the shape [rows, {width}], not {tensor.shape}."
        raise invalid("invalid_tensor", f"{detail} Or send a tensor for each input, by name.")
    if isinstance(values, list):
        rows = [values[start : start + width] for start in range(0, len(values), width)]
        return len(rows), partial(Reader.records, records=rows)
    return len(values) // width, partial(Reader.matrix, matrix=values.reshape(-1, width))


def _named_tensors(inputs: list[Tensor], values: list[Values]) -> tuple[int, Read]:
    columns = {tensor.name: some for tensor, some in zip(inputs, values, strict=True)}
    rows = len(values[0])
    shapes = [rows], [rows, 1]
    if len(columns) < len(inputs) or any(tensor.shape not in shapes for tensor in inputs):
        detail = "Tensors for each input need their own names, and one shape: [rows] or [rows, 1]."
        raise invalid("invalid_tensor", detail)
    return rows, partial(Reader.columns, columns=columns)


def _output(policy: Policy | None, name: str, prediction: Prediction) -> tuple[str, NDArray[Any]]:
    verdicts = prediction.verdicts
    if policy is None or verdicts is None or name == "predict_proba":
        return "FP64", prediction.predicted
    datatype = _prediction_type(policy)
    if policy.per_label:
        return datatype, verdicts
    labels = list(map(str, policy.classes)) if datatype == "BYTES" else policy.classes
    declining = [_undecided(policy)] if policy.may_decline else []
    return datatype, np.array([*labels, *declining], object if datatype == "BYTES" else None).take(verdicts)


def _prediction_type(policy: Policy | None) -> str:
    """The type depends on the model alone, so that no threshold can change it under a caller."""
    if policy is None:
        return "FP64"
    if policy.per_label:
        return "BOOL"
    datatype = _CLASS_TYPES.get(policy.class_array.dtype.kind, "BYTES")
    return "BYTES" if datatype == "BOOL" and policy.may_decline else datatype  # It needs a third value.


def _undecided(policy: Policy) -> int | str:
    """A tensor has no null, so a softmax declines with a value of its labels' type that is none of them."""
    if _prediction_type(policy) == "BYTES":
        return ""
    return next(number for number in itertools.count(-1, -1) if number not in policy.classes)


def _parameters(snapshot: Snapshot, warnings: list[Notice]) -> dict[str, Any]:
    """The protocol allows only scalars here, so anything else is JSON in a string."""
    found: dict[str, Any] = {"revision": snapshot.revision, "model": snapshot.model_id}
    if snapshot.policy:
        threshold = snapshot.policy.shown_threshold
        found["threshold"] = orjson.dumps(threshold).decode() if type(threshold) is dict else threshold
        found["classes"] = orjson.dumps(snapshot.policy.classes).decode()
        if snapshot.policy.may_decline:
            found["undecided"] = _undecided(snapshot.policy)
    if warnings:
        found["warnings"] = orjson.dumps(warnings).decode()
    return found
