"""True outcomes. Each is stored as it came, and points at a logged prediction.

Whichever of the two is written second makes the join, so it does not matter that a worker may still hold the
prediction when its outcome arrives.
"""

import time
from collections import Counter
from collections.abc import Mapping, Sequence

import orjson
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Integer,
    Text,
    and_,
    cast,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)

from app.core.database import Database, give_way
from app.core.tables import feedback, predictions

_ROWS_A_WRITE = 4000
"""Few enough that a change of threshold waits only milliseconds for one write."""

JOINED = and_(*(predictions.c[name] == feedback.c[name] for name in ("deployment_id", "id", "predicted_at")))


def add(database: Database, deployment_id: str, labels: Mapping[str, object]) -> None:
    """Many take several writes, which are safe to repeat."""
    ids, now = sorted(labels), time.time()
    names = ["deployment_id", "id", "received_at", "label", "predicted_at"]
    for start in range(0, len(ids), _ROWS_A_WRITE):
        if start:
            give_way()
        texts = {id: orjson.dumps(labels[id]).decode() for id in ids[start : start + _ROWS_A_WRITE]}
        with database.write() as connection:
            id, label = _members(connection, texts)
            predicted_at = _prediction_for(deployment_id, id, literal(now))
            rows = select(literal(deployment_id), id, literal(now), label, predicted_at)
            connection.execute(insert(feedback).from_select(names, rows))


def rejoin(connection: Connection, deployment_id: str, ids: ColumnElement[str], since: float) -> None:
    """For predictions just written, and made from `since` on, whose outcomes may have come first."""
    its = feedback.c.deployment_id == deployment_id
    if connection.scalar(select(1).where(its).limit(1)):
        unsettled = (feedback.c.received_at >= since) | feedback.c.predicted_at.is_(None)
        waiting = update(feedback).where(its, feedback.c.id.in_(select(ids)), unsettled)
        predicted_at = _prediction_for(deployment_id, feedback.c.id, feedback.c.received_at)
        connection.execute(waiting.values(predicted_at=predicted_at))


def unmatched(database: Database, deployment_id: str, ids: Sequence[str]) -> int:
    """How many of the ids have no prediction in the log. One that is repeated counts each time."""
    with database.read() as connection:
        id, repeats = _members(connection, Counter(ids))
        logged = exists().where(predictions.c.deployment_id == deployment_id, predictions.c.id == id)
        return connection.scalar(select(func.sum(cast(repeats, Integer))).where(~logged)) or 0


def _prediction_for(
    deployment_id: str, id: ColumnElement[str], received_at: ColumnElement[float]
) -> ColumnElement[float]:
    """Its time. An outcome belongs to the last prediction before it, or else to the first one after."""
    when, same = (
        predictions.c.predicted_at,
        (predictions.c.deployment_id == deployment_id, predictions.c.id == id),
    )
    times = select(when).where(*same).correlate_except(predictions).limit(1)
    before, after = times.where(when <= received_at).order_by(when.desc()), times.order_by(when)
    return func.coalesce(before.scalar_subquery(), after.scalar_subquery())


def _members(connection: Connection, mapping: Mapping[str, object]) -> tuple[ColumnElement[str], ...]:
    """Its keys and values as two columns. They go as one JSON text, which spares a loop in Python."""
    text, sqlite = literal(orjson.dumps(mapping).decode(), Text), connection.dialect.name == "sqlite"
    each = func.json_each(text) if sqlite else func.json_each_text(cast(text, JSON))
    return tuple(each.table_valued("key", "value").c)
