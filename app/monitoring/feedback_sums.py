"""Labelled predictions are summed by revision and period, so that a report need not read the labels.

A write that changes a prediction's label notes the prediction in `uncounted`. Counting then takes the old
label out of the sums, and puts the new one in.
"""

import operator
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import numpy as np
import orjson
from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, Text, and_, bindparam, cast, delete, func, insert, select, tuple_

from app.core.tables import feedback_sums, predictions, revisions, uncounted
from app.monitoring import outcome_log
from app.monitoring.labels import LabelledRows, read_rows
from app.monitoring.periods import DAY, MINUTE, StoredPeriod, period_of
from models.arrays import Integers
from models.decisions.policies import AnyPolicy
from models.evaluation.metric_sums import ClassSums, MetricSums, RegressionSums

_ROWS_A_WRITE = 2000
_BYTES_A_WRITE = 400_000
_PERIODS_A_WRITE = 16
"""A write of no more rows, text and periods than these keeps a change waiting only for milliseconds."""
_FEW_ROWS = 50
"""So few rows fit in a write, however many classes each has."""

_CLASSES = b"c"
_REGRESSION = b"r"
"""The first byte of the stored sums says which kind they are."""

_POLICY: TypeAdapter[AnyPolicy | None] = TypeAdapter(AnyPolicy | None)

_NEXT = (
    select(uncounted)
    .where(uncounted.c.deployment_id == bindparam("deployment"))
    .order_by(uncounted.c.predicted_at, uncounted.c.id)
    .limit(bindparam("most"))
    .subquery()
)
_COLUMNS = {
    "revisions": cast(predictions.c.revision, Text),
    "times": cast(predictions.c.predicted_at, Text),
    "predicted": predictions.c.predicted,
    "verdicts": predictions.c.verdict,
    "old": func.coalesce(_NEXT.c.counted_label, "null"),
    "new": func.coalesce(
        outcome_log.label_of(_NEXT.c.deployment_id, _NEXT.c.id, _NEXT.c.predicted_at), "null"
    ),
}
# Each column comes as one text: fetching row by row would contend with predictions for the interpreter.
_FETCH = select(
    *(func.aggregate_strings(column, "\n").label(name) for name, column in _COLUMNS.items())
).join_from(
    _NEXT, predictions, and_(*(predictions.c[key.name] == _NEXT.c[key.name] for key in uncounted.primary_key))
)
_FORGET = delete(uncounted).where(
    tuple_(*uncounted.primary_key).in_(select(*(_NEXT.c[key.name] for key in uncounted.primary_key)))
)


@dataclass(frozen=True)
class FeedbackSums:
    by_side: Integers
    """So many unflagged rows have a label, and so many flagged ones."""
    metrics: Any
    """These `MetricSums` cover the rows whose label is one that their model knows."""

    @classmethod
    def of(cls, rows: LabelledRows) -> Self:
        sums: MetricSums = (
            RegressionSums.of(rows.scores)
            if rows.verdicts is None
            else ClassSums.of(rows.scores, rows.verdicts)
        )
        return cls(rows.by_side, sums)

    @classmethod
    def from_row(cls, row: Row[*tuple[Any, ...]]) -> Self:
        sums_type = ClassSums if row.sums[:1] == _CLASSES else RegressionSums
        return cls(np.array([row.unflagged, row.flagged]), sums_type.from_bytes(row.sums[1:]))

    def as_row(self) -> dict[str, Any]:
        unflagged, flagged = self.by_side.tolist()
        mark = _CLASSES if isinstance(self.metrics, ClassSums) else _REGRESSION
        return {"unflagged": unflagged, "flagged": flagged, "sums": mark + self.metrics.to_bytes()}

    def __add__(self, other: Self) -> Self:
        return type(self)(self.by_side + other.by_side, self.metrics + other.metrics)

    def __neg__(self) -> Self:
        return type(self)(-self.by_side, -self.metrics)


def total(
    connection: Connection, deployment_id: str, served: Collection[int], first: float, last: float
) -> FeedbackSums | None:
    """The total is of these revisions, over every period that overlaps the time from `first` to `last`."""
    query = select(feedback_sums).where(
        feedback_sums.c.deployment_id == deployment_id,
        feedback_sums.c.revision.in_(bindparam("served", sorted(served), literal_execute=True)),
        feedback_sums.c.start <= int(last),
        feedback_sums.c.start + feedback_sums.c.span > int(first),
    )
    parts = map(FeedbackSums.from_row, connection.execute(query.execution_options(yield_per=100)))
    return reduce(operator.add, parts, first_part) if (first_part := next(parts, None)) else None


def is_behind(connection: Connection, deployment_id: str) -> bool:
    return bool(connection.scalar(select(1).where(uncounted.c.deployment_id == deployment_id).limit(1)))


def count_some(connection: Connection, deployment_id: str, most: int = _ROWS_A_WRITE) -> int:
    """Some of the deployment's oldest uncounted rows are counted, and the result says how many."""
    most = min(most, _ROWS_A_WRITE)
    if most > _FEW_ROWS:
        first = connection.execute(_FETCH, {"deployment": deployment_id, "most": 1}).one()
        most = min(most, max(_BYTES_A_WRITE // len(first.predicted or " "), _FEW_ROWS))
    while len(groups := _fetch(connection, deployment_id, most)) > _PERIODS_A_WRITE:
        most //= 4
    for (revision, period), texts in groups.items():
        if changes := list(_changes(connection, deployment_id, revision, texts)):
            add(connection, deployment_id, revision, period, *changes)
    return connection.execute(_FORGET, {"deployment": deployment_id, "most": most}).rowcount


def add(
    connection: Connection, deployment_id: str, revision: int, period: StoredPeriod, *more: FeedbackSums
) -> None:
    """The sums in `more`, and every stored period that overlaps `period`, are merged into one row."""
    overlapping = (
        feedback_sums.c.deployment_id == deployment_id,
        feedback_sums.c.revision == revision,
        feedback_sums.c.start.between(period.start - DAY, period.start + period.span - 1),
        feedback_sums.c.start + feedback_sums.c.span > period.start,
    )
    stored = connection.execute(delete(feedback_sums).where(*overlapping).returning(feedback_sums)).all()
    if parts := [*map(FeedbackSums.from_row, stored), *more]:
        widest = max(
            [period, *(StoredPeriod(row.start, row.span) for row in stored)], key=lambda each: each.span
        )
        key = {"deployment_id": deployment_id, "revision": revision, **widest._asdict()}
        connection.execute(insert(feedback_sums), key | reduce(operator.add, parts).as_row())


def _fetch(
    connection: Connection, deployment: str, most: int
) -> dict[tuple[int, StoredPeriod], dict[str, str]]:
    """The next rows are grouped by revision and period, with each column's values joined by commas."""
    found = connection.execute(_FETCH, {"deployment": deployment, "most": most}).one()
    if found.times is None:
        return {}
    columns = {name: np.array(text.split("\n"), object) for name, text in found._asdict().items()}
    pairs = np.stack([columns.pop("revisions").astype(int), columns.pop("times").astype(float) // MINUTE])
    minutes, members = np.unique(pairs.astype(int), axis=1, return_inverse=True)
    now = time.time()
    keys = [(revision, period_of(minute * MINUTE, now)) for revision, minute in minutes.T.tolist()]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    group_of_row = np.array([numbers[key] for key in keys])[members.ravel()]
    return {
        key: {name: ",".join(column[group_of_row == number]) for name, column in columns.items()}
        for key, number in numbers.items()
    }


def _changes(
    connection: Connection, deployment_id: str, revision: int, texts: dict[str, str]
) -> Iterator[FeedbackSums]:
    its = revisions.c.deployment_id == deployment_id, revisions.c.revision == revision
    state = connection.scalar(select(revisions.c.state).where(*its))
    if state is None:  # The deployment has been deleted.
        return
    policy = _POLICY.validate_python(state["variants"][0]["policy"])
    for name in ("new", "old"):
        labels = orjson.loads(f"[{texts[name]}]")
        if labels.count(None) < len(labels):
            sums = FeedbackSums.of(read_rows(policy, texts["predicted"], texts["verdicts"], labels))
            yield sums if name == "new" else -sums
