"""The rows that were sent with ids, and the outcomes that are joined to them. No input value is kept.

Every outcome is stored as it came, and points at a prediction. Whichever of the two is written second makes
the join, so it does not matter that a worker may still hold the prediction when its outcome arrives.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from simdjson import Parser
from sqlalchemy import (
    JSON,
    Connection,
    Integer,
    Row,
    Text,
    and_,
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
_OUTCOMES_A_WRITE = 4000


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
        named = feedback.c.deployment_id == parcel.deployment_id, feedback.c.id.in_(select(fields[0]))
        unsettled = (feedback.c.received_at >= parcel.first_at) | feedback.c.predicted_at.is_(None)
        joined_at = _prediction_for(parcel.deployment_id, feedback.c.id, feedback.c.received_at)
        connection.execute(update(feedback).where(*named, unsettled).values(predicted_at=joined_at))


def add_outcomes(database: Database, deployment_id: str, labels: Mapping[str, object]) -> None:
    """Many take several writes, which are safe to repeat."""
    ids, now = sorted(labels), time.time()
    for start in range(0, len(ids), _OUTCOMES_A_WRITE):
        if start:
            give_way()
        texts = {id: orjson.dumps(labels[id]).decode() for id in ids[start : start + _OUTCOMES_A_WRITE]}
        with database.write() as connection:
            id, label = _members(connection, texts)
            rows = select(
                literal(deployment_id), id, literal(now), label, _prediction_for(deployment_id, id, now)
            )
            names = ["deployment_id", "id", "received_at", "label", "predicted_at"]
            connection.execute(insert(feedback).from_select(names, rows))


def unmatched(database: Database, deployment_id: str, ids: Sequence[str]) -> int:
    """How many of the ids have no prediction in the log. One that is repeated counts each time."""
    with database.read() as connection:
        id, repeats = _members(connection, Counter(ids))
        logged = exists().where(predictions.c.deployment_id == deployment_id, predictions.c.id == id)
        return connection.scalar(select(func.sum(cast(repeats, Integer))).where(~logged)) or 0


def latest(connection: Connection, deployment_id: str, id: str) -> Row[*tuple[Any, ...]] | None:
    """The prediction, with its `label` if one has come."""
    label = select(feedback.c.label).where(joined()).order_by(feedback.c.received_at.desc()).limit(1)
    found = select(predictions, label.scalar_subquery().label("label")).where(
        predictions.c.deployment_id == deployment_id, predictions.c.id == id
    )
    return connection.execute(found.order_by(predictions.c.predicted_at.desc()).limit(1)).first()


def joined() -> ColumnElement[bool]:
    return and_(
        *(predictions.c[name] == feedback.c[name] for name in ("deployment_id", "id", "predicted_at"))
    )


def as_table(numbers: str, rows: int) -> Floats:
    """The `predicted` or `verdict` of so many rows, joined by commas."""
    parsed: Any = Parser().parse(f"[{numbers}]")
    return np.frombuffer(parsed.as_buffer(of_type="d")).reshape(rows, -1)


def as_verdicts(kind: Kind, numbers: str, rows: int) -> Verdicts:
    table = as_table(numbers, rows).astype(np.intp if kind == "softmax" else bool)
    return table if kind == "multilabel" else table[:, 0]


def _prediction_for(
    deployment_id: str, id: ColumnElement[str], received_at: ColumnElement[float] | float
) -> ColumnElement[float]:
    """Its time. An outcome belongs to the last prediction before it, or else to the first one after."""
    when = predictions.c.predicted_at
    times = (
        select(when)
        .where(predictions.c.deployment_id == deployment_id, predictions.c.id == id)
        .correlate_except(predictions)
        .limit(1)
    )
    before, after = times.where(when <= received_at).order_by(when.desc()), times.order_by(when)
    return func.coalesce(before.scalar_subquery(), after.scalar_subquery())


def _members(connection: Connection, mapping: Mapping[str, object]) -> tuple[ColumnElement[str], ...]:
    """Its keys and its values, as two columns."""
    text = literal(orjson.dumps(mapping).decode(), Text)
    each = (
        func.json_each(text) if connection.dialect.name == "sqlite" else func.json_each_text(cast(text, JSON))
    )
    return tuple(each.table_valued("key", "value").c)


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
