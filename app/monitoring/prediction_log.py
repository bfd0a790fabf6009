"""The rows that were sent with ids, and the outcomes that are joined to them. No input value is kept.

Every outcome is stored as it came, and points at a prediction. Whichever of the two is written second makes
the join, so it does not matter that a worker may still hold the prediction when its outcome arrives.
"""

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from sqlalchemy import (
    JSON,
    Connection,
    Row,
    Text,
    cast,
    exists,
    func,
    insert,
    literal,
    select,
    true,
    type_coerce,
    update,
)
from sqlalchemy.sql import ColumnElement

from app.core.database import Database, give_way, upsert
from app.core.tables import feedback, predictions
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
        ids, times, verdicts = (
            [logged.ids[at] for at in part],
            logged.times[part].tolist(),
            logged.verdicts[part],
        )
        rows = zip(ids, times, _texts(logged.predicted[part]), _texts(verdicts.astype(np.int16)), strict=True)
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
    if connection.scalar(select(1).where(feedback.c.deployment_id == parcel.deployment_id).limit(1)):
        _join(connection, parcel.deployment_id, row, parcel.first_at)


def add_outcomes(database: Database, deployment_id: str, labels: Mapping[str, object]) -> None:
    """Many take several writes, which are safe to repeat."""
    pairs, now = [(id, orjson.dumps(label).decode()) for id, label in sorted(labels.items())], time.time()
    for start in range(0, len(pairs), _ROWS_A_WRITE):
        if start:
            give_way()
        array = orjson.dumps(pairs[start : start + _ROWS_A_WRITE]).decode()
        with database.write() as connection:
            row = _elements(connection, array)
            rows = select(literal(deployment_id), literal(now), row[0].as_string(), row[1].as_string())
            connection.execute(
                insert(feedback).from_select(["deployment_id", "received_at", "id", "label"], rows)
            )
            _join(connection, deployment_id, row, now)


def unmatched(database: Database, deployment_id: str, ids: Sequence[str]) -> int:
    """How many of the ids have no prediction in the log."""
    with database.read() as connection:
        id = _elements(connection, orjson.dumps([[id] for id in ids]).decode())[0].as_string()
        logged = exists().where(predictions.c.deployment_id == deployment_id, predictions.c.id == id)
        return connection.execute(select(func.count(id)).where(~logged)).scalar_one()


def latest(connection: Connection, deployment_id: str, id: str) -> Row[*tuple[Any, ...]] | None:
    """The prediction, with its `label` if one has come."""
    label = select(feedback.c.label).where(joined()).order_by(feedback.c.received_at.desc()).limit(1)
    found = select(predictions, label.scalar_subquery().label("label")).where(
        predictions.c.deployment_id == deployment_id, predictions.c.id == id
    )
    return connection.execute(found.order_by(predictions.c.predicted_at.desc()).limit(1)).first()


def joined() -> ColumnElement[bool]:
    return _same_id() & (predictions.c.predicted_at == feedback.c.predicted_at)


def as_table(numbers: str, rows: int) -> Floats:
    """The `predicted` or `verdict` of so many rows, joined by commas."""
    return np.array(orjson.loads(f"[{numbers}]"), float).reshape(rows, -1)


def as_verdicts(kind: Kind, numbers: str, rows: int) -> Verdicts:
    table = as_table(numbers, rows).astype(np.intp if kind == "softmax" else bool)
    return table if kind == "multilabel" else table[:, 0]


def _join(connection: Connection, deployment_id: str, row: ColumnElement[Any], since: float) -> None:
    """An outcome belongs to the last prediction before it, or else to the first one after."""
    when = predictions.c.predicted_at
    before = select(func.max(when)).where(_same_id(), when <= feedback.c.received_at).scalar_subquery()
    after = select(func.min(when)).where(_same_id()).scalar_subquery()
    unsettled = (feedback.c.received_at >= since) | feedback.c.predicted_at.is_(None)
    named = update(feedback).where(*_named(deployment_id, row), unsettled)
    connection.execute(named.values(predicted_at=func.coalesce(before, after)))


def _same_id() -> ColumnElement[bool]:
    return (predictions.c.deployment_id == feedback.c.deployment_id) & (predictions.c.id == feedback.c.id)


def _named(deployment_id: str, row: ColumnElement[Any]) -> tuple[ColumnElement[bool], ...]:
    return feedback.c.deployment_id == deployment_id, feedback.c.id.in_(select(row[0].as_string()))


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
