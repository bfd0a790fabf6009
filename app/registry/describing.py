"""A model's document is written in parts, because a large model's coefficients take hundreds of megabytes."""

from collections.abc import Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import orjson
from pydantic_core import to_json
from sqlalchemy import Connection

from app.core import files
from app.core.reporter import PIECE_BYTES
from app.core.settings import Settings
from app.registry import store
from app.registry.coefficients import coefficients_by_output
from app.registry.schemas import Scaling, Shape
from models.errors import Notice
from models.model import Model

_MOST_IN_BRIEF = 100_000
"""A brief document may hold this many coefficients, which take about 17 MB."""
_LEFT_OUT = Notice(
    "coefficients_left_out", "This answer omits the many coefficients. GET the model for them."
)


def describe(connection: Connection, settings: Settings, id: str, *, brief: bool = False) -> Iterator[bytes]:
    """The parts make up a `ModelDocument`. The report is long, so it is validated only when stored."""
    model = store.load(connection, id)
    summary = store.summary(connection, id)
    report: dict[str, Any] = {"importance": []} | store.report(connection, id)
    if brief and "coefficients" not in report and model.weights.size > _MOST_IN_BRIEF:
        report |= {"coefficients": [], "warnings": [*report["warnings"], asdict(_LEFT_OUT)]}
    coefficients = report.pop("coefficients", None)
    scaler = map(Scaling, model.encoder.names, model.scaler.mean, model.scaler.scale)
    inputs = model.encoder.inputs
    pairs = dict.fromkeys(
        tuple(sorted(set(each))) for each in model.encoder.components if len(set(each)) == 2
    )
    shape = Shape(
        inputs=inputs,
        scaler=list(scaler),
        pairs=[(inputs[first].name, inputs[second].name) for first, second in pairs],
        power=model.power,
        exposure=model.exposure,
    )
    fields = (part[1:-1] for part in (to_json(summary), to_json(shape), orjson.dumps(report)))
    yield b"{" + b",".join(fields) + b',"coefficients":'
    if coefficients is not None:
        yield orjson.dumps(coefficients)
    elif summary.dataset is None:
        yield from _from_weights(model)
    else:
        with (files.folder(settings, "models", id) / store.COEFFICIENTS_FILE).open("rb") as file:
            yield from iter(partial(file.read, PIECE_BYTES), b"")
    yield b"}"


def _from_weights(model: Model) -> Iterator[bytes]:
    """An imported model's coefficients are not stored, as its weights tell all that is known of them."""
    for at, some in enumerate(coefficients_by_output(model)):
        yield (b"," if at else b"[") + orjson.dumps(some)[1:-1]
    yield b"]"
