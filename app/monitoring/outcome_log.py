"""Each true outcome is stored as it came, and points at a logged prediction.

Whichever of the two is written second makes the join, so it does not matter that a worker may still hold the
prediction when its outcome arrives.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

import orjson
from sqlalchemy import (
    JSON,
    ColumnElement,
    Connection,
    Integer,
    Select,
    Text,
    and_,
    any_,
    case,
    cast,
    func,
    insert,
    literal,
    select,
    true,
    update,
)

from app.core.database import upsert
from app.core.tables import feedback, predictions, uncounted

JOINED = and_(*(predictions.c[name] == feedback.c[name] for name in ("deployment_id", "id", "predicted_at")))


def add(connection: Connection, deployment_id: str, labels: Mapping[str, str], now: float) -> None:
    """`labels` has the JSON text of each id's outcome."""
    id, label = _members(connection, labels)
    predicted_at = _prediction_for(deployment_id, id, literal(now))
    _mark_uncounted(connection, deployment_id, select(id.label("id"), predicted_at.label("predicted_at")))
    rows = select(literal(deployment_id), id, literal(now), label, predicted_at)
    names = ["deployment_id", "id", "received_at", "label", "predicted_at"]
    connection.execute(insert(feedback).from_select(names, rows))


def rejoin(connection: Connection, deployment_id: str, ids: ColumnElement[str], since: float) -> bool:
    """Outcomes that came first are joined to predictions just written, which were made from `since` on.

    It says whether there were any.
    """
    its = feedback.c.deployment_id == deployment_id
    # As a CASE this suits no index, so the planner looks each id up, and does not scan the log.
    unsettled = case((feedback.c.predicted_at.is_(None), true()), else_=feedback.c.received_at >= since)
    waiting = its, _is_among(connection, feedback.c.id, ids), unsettled
    # The first question spares a deployment that gets no feedback the second.
    if not all(connection.scalar(select(1).where(*some).limit(1)) for some in ([its], waiting)):
        return False
    predicted_at = _prediction_for(deployment_id, feedback.c.id, feedback.c.received_at)
    for moment in (feedback.c.predicted_at, predicted_at):
        pairs = select(feedback.c.id, moment.label("predicted_at")).where(*waiting)
        _mark_uncounted(connection, deployment_id, pairs)
    connection.execute(update(feedback).where(*waiting).values(predicted_at=predicted_at))
    return True


def label_of(
    deployment_id: ColumnElement[str], id: ColumnElement[str], predicted_at: ColumnElement[float]
) -> ColumnElement[str]:
    """The expression is the latest label that has come for a prediction, or NULL."""
    labels = feedback.alias()
    its = labels.c.deployment_id == deployment_id, labels.c.id == id, labels.c.predicted_at == predicted_at
    latest = select(labels.c.label).where(*its).order_by(labels.c.received_at.desc()).limit(1)
    return latest.correlate_except(labels).scalar_subquery()


def unmatched(connection: Connection, deployment_id: str, ids: Sequence[str]) -> int:
    """An id is unmatched if it has no prediction in the log. One that is repeated counts each time."""
    id, repeats = _members(connection, Counter(ids))
    logged = select(1).where(predictions.c.deployment_id == deployment_id, predictions.c.id == id).limit(1)
    is_unmatched = logged.correlate_except(predictions).scalar_subquery().is_(None)
    return connection.scalar(select(func.sum(cast(repeats, Integer))).where(is_unmatched)) or 0


def _is_among(connection: Connection, id: ColumnElement[str], ids: ColumnElement[str]) -> ColumnElement[bool]:
    """PostgreSQL would plan IN as a join, which may start from the log when its statistics lag."""
    if connection.dialect.name == "sqlite":
        return id.in_(select(ids))
    return id == any_(func.array(select(ids).scalar_subquery()))


def _mark_uncounted(connection: Connection, deployment_id: str, pairs: Select[str, float]) -> None:
    """These predictions' labels are about to change. One that is marked already keeps its counted label."""
    # The limit keeps the planner from working a prediction's time out once for each place that uses it.
    marked = pairs.limit(2**31 - 1).offset(0).subquery()
    label = label_of(literal(deployment_id), marked.c.id, marked.c.predicted_at)
    rows = select(literal(deployment_id), marked.c.predicted_at, marked.c.id, label)
    insertion = upsert(connection, uncounted).from_select(
        uncounted.c.keys(), rows.where(marked.c.predicted_at.is_not(None))
    )
    connection.execute(insertion.on_conflict_do_nothing())


def _prediction_for(
    deployment_id: str, id: ColumnElement[str], received_at: ColumnElement[float]
) -> ColumnElement[float]:
    """The expression is the time of the last prediction before the outcome, or else of the first after."""
    when = predictions.c.predicted_at
    same = predictions.c.deployment_id == deployment_id, predictions.c.id == id
    times = select(when).where(*same).correlate_except(predictions).limit(1)
    before = times.where(when <= received_at).order_by(when.desc())
    return func.coalesce(before.scalar_subquery(), times.order_by(when).scalar_subquery())


def _members(connection: Connection, mapping: Mapping[str, object]) -> tuple[ColumnElement[str], ...]:
    """The keys and values become two columns. They travel as one JSON text, which spares a loop in Python."""
    text = literal(orjson.dumps(mapping).decode(), Text)
    is_sqlite = connection.dialect.name == "sqlite"
    each = func.json_each(text) if is_sqlite else func.json_each_text(cast(text, JSON))
    return tuple(each.table_valued("key", "value").c)
