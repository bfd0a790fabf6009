"""The rows that were sent with ids, and what was answered for them. No input value is kept."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import orjson
from simdjson import Parser
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Row,
    Text,
    cast,
    func,
    literal,
    select,
    true,
    type_coerce,
)

from app.core.database import upsert
from app.core.tables import feedback, predictions
from app.monitoring import outcome_log
from models.arrays import Floats
from models.model import Kind
from models.verdicts import Verdicts

_ROWS_A_WRITE = 1000
"""Few enough that a change of threshold hardly notices waiting for one write."""


class Logged(NamedTuple):
    ids: list[str]
    times: Floats
    predicted: Floats
    verdicts: Verdicts


class Parcel(NamedTuple):
    """Rows ready to be written. They go as one JSON value, so the driver's loop never runs in Python."""

    deployment_id: str
    revision: int
    rows: int
    first_at: float
    json: str


def parcels(deployment_id: str, revision: int, logged: Logged) -> Iterator[Parcel]:
    """In the order of the index, so that a write touches few of its pages.

    Of rows with one id in one request, the first to be written stays, so the last comes first.
    """
    order = sorted(range(len(logged.ids) - 1, -1, -1), key=logged.ids.__getitem__)
    for start in range(0, len(order), _ROWS_A_WRITE):
        part = order[start : start + _ROWS_A_WRITE]
        ids, times = [logged.ids[at] for at in part], logged.times[part].tolist()
        verdicts = logged.verdicts[part].astype(np.int16)
        rows = zip(ids, times, _texts(logged.predicted[part]), _texts(verdicts), strict=True)
        yield Parcel(deployment_id, revision, len(ids), min(times), orjson.dumps(list(rows)).decode())


def next_write(waiting: Iterable[Parcel]) -> list[Parcel]:
    """As many of the first as one transaction should write. A statement costs about as much as 100 rows."""
    some, cost = [], 0
    for parcel in waiting:
        some.append(parcel)
        if (cost := cost + parcel.rows + 100) >= _ROWS_A_WRITE:
            break
    return some


def write(connection: Connection, parcel: Parcel) -> None:
    row = _elements(connection, parcel.json)
    fields = row[0].as_string(), row[1].as_float(), row[2].as_string(), row[3].as_string()
    rows = select(literal(parcel.deployment_id), literal(parcel.revision), *fields).where(true())
    names = ["deployment_id", "revision", "id", "predicted_at", "predicted", "verdict"]
    connection.execute(upsert(connection, predictions).from_select(names, rows).on_conflict_do_nothing())
    outcome_log.rejoin(connection, parcel.deployment_id, fields[0], parcel.first_at)


def latest(connection: Connection, deployment_id: str, id: str) -> Row[*tuple[Any, ...]] | None:
    """The prediction, with its `label` if one has come."""
    label = (
        select(feedback.c.label).where(outcome_log.JOINED).order_by(feedback.c.received_at.desc()).limit(1)
    )
    found = select(predictions, label.scalar_subquery().label("label")).where(
        predictions.c.deployment_id == deployment_id, predictions.c.id == id
    )
    return connection.execute(found.order_by(predictions.c.predicted_at.desc()).limit(1)).first()


def as_table(numbers: str, rows: int) -> Floats:
    """The `predicted` or `verdict` of so many rows, joined by commas."""
    parsed: Any = Parser().parse(f"[{numbers}]")
    return np.frombuffer(parsed.as_buffer(of_type="d")).reshape(rows, -1)


def as_verdicts(kind: Kind, numbers: str, rows: int) -> Verdicts:
    table = as_table(numbers, rows).astype(np.intp if kind == "softmax" else bool)
    return table if kind == "multilabel" else table[:, 0]


def _elements(connection: Connection, array: str) -> ColumnElement[Any]:
    """Each element of a JSON array in turn, as a column."""
    text = literal(array, Text)
    sqlite = connection.dialect.name == "sqlite"
    each = func.json_each(text) if sqlite else func.json_array_elements(cast(text, JSON))
    return type_coerce(each.table_valued("value").c.value, JSON)


def _texts(table: Floats | Verdicts) -> list[str]:
    """Each row's numbers with commas between, written as JSON writes them, which keeps every digit."""
    whole = orjson.dumps(table.reshape(len(table), -1), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return whole[2:-2].split("],[")
