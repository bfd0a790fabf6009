"""The prediction log has each row that was sent with an id, and its answer. No input value is kept."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import orjson
from simdjson import Parser
from sqlalchemy import (
    JSON,
    BigInteger,
    ColumnElement,
    Connection,
    Row,
    Text,
    cast,
    exists,
    func,
    literal,
    select,
    type_coerce,
)

from app.core.database import upsert
from app.core.tables import predictions, revisions
from app.monitoring import outcome_log
from app.monitoring.tally import Origin
from models.arrays import Flags, Floats
from models.decisions.policies.base import Policy, Verdicts

_ROWS_A_WRITE = 1000
"""A change of threshold hardly notices waiting for a write of so many rows."""
_NUMBERS_A_WRITE = 20_000
"""Rows of many classes go fewer to a write, so that it holds no more probabilities than this."""
_BYTES_A_ROW = 400
"""A row of more text than this costs as much as several."""
_ROWS_A_SORT = 50_000
"""A sort holds the interpreter's lock, and one of so many ids keeps it from requests for about 10 ms."""
_ROWS_A_STATEMENT = 100
"""A statement costs about as much as so many more rows."""


class Ids(NamedTuple):
    """These are the ids of one request's rows."""

    names: Sequence[str | int]
    idempotency_key: int | None = None
    """A digest of that header. An id is logged only once under it."""


class Logged(NamedTuple):
    """These are the rows of several requests that came with ids."""

    ids: list[Ids]
    times: Floats
    predicted: Floats
    verdicts: Verdicts
    flags: Flags


class LogChunk(NamedTuple):
    """A chunk's rows are written as one JSON value, so the driver's loop never runs in Python."""

    origin: Origin
    flagged: bool
    rows: int
    """The tally counted so many rows for the chunk, including any that repeat an id in one request."""
    first_at: float
    json: str


class Written(NamedTuple):
    repeats: int
    """So many of the chunk's rows were logged already."""
    found_labels: bool


def chunks(origin: Origin, logged: Logged) -> Iterator[LogChunk]:
    """Flagged rows go apart from the others, so that a write tells how many of each side were new.

    Long runs of them are in the order of the index, so that a write touches few of its pages.
    """
    names = [str(name) for ids in logged.ids for name in ids.names]
    keys = [ids.idempotency_key for ids in logged.ids for _ in ids.names]
    is_last = _is_last_of_its_id(names, logged.times)
    runs = (range(len(names))[start : start + _ROWS_A_SORT] for start in range(0, len(names), _ROWS_A_SORT))
    order = np.concatenate([sorted(run, key=names.__getitem__) for run in runs])
    step = min(_ROWS_A_WRITE, _NUMBERS_A_WRITE // logged.predicted.shape[1] + 1)
    for flagged in (False, True):
        side = order[logged.flags[order] == flagged]
        for start in range(0, len(side), step):
            counted = side[start : start + step]
            part = counted[is_last[counted]].tolist()
            columns = (
                [names[at] for at in part],
                logged.times[part].tolist(),
                _texts(logged.predicted[part]),
                _texts(logged.verdicts[part].astype(np.int16)),
                [keys[at] for at in part],
            )
            text = orjson.dumps(list(zip(*columns, strict=True))).decode()
            yield LogChunk(origin, flagged, len(counted), float(logged.times[counted].min()), text)


def next_write(waiting: Iterable[LogChunk]) -> list[LogChunk]:
    """One transaction takes the first chunks, up to the cost of `_ROWS_A_WRITE` rows."""
    some = []
    cost = 0
    for chunk in waiting:
        some.append(chunk)
        if (
            cost := cost + max(chunk.rows, len(chunk.json) // _BYTES_A_ROW) + _ROWS_A_STATEMENT
        ) >= _ROWS_A_WRITE:
            break
    return some


def write(connection: Connection, chunk: LogChunk) -> Written:
    deployment_id, revision, created_at = chunk.origin
    row = _elements(connection, chunk.json)
    fields = {
        "deployment_id": literal(deployment_id),
        "revision": literal(revision),
        "id": row[0].as_string(),
        "predicted_at": row[1].as_float(),
        "predicted": row[2].as_string(),
        "verdict": row[3].as_string(),
        "idempotency_key": cast(row[4].as_string(), BigInteger),
    }
    # The revision may have been deleted, or lost in a restore.
    stands = exists().where(
        revisions.c.deployment_id == deployment_id,
        revisions.c.revision == revision,
        revisions.c.created_at == created_at,
    )
    insertion = upsert(connection, predictions).from_select(
        list(fields), select(*fields.values()).where(stands)
    )
    new = connection.execute(
        insertion.on_conflict_do_nothing(), execution_options={"preserve_rowcount": True}
    )
    return Written(
        chunk.rows - new.rowcount,
        outcome_log.rejoin(connection, deployment_id, fields["id"], chunk.first_at),
    )


def latest(connection: Connection, deployment_id: str, id: str) -> Row[*tuple[Any, ...]] | None:
    """The row is the id's last prediction, with its `label` if one has come."""
    label = outcome_log.label_of(predictions.c.deployment_id, predictions.c.id, predictions.c.predicted_at)
    found = select(predictions, label.label("label")).where(
        predictions.c.deployment_id == deployment_id, predictions.c.id == id
    )
    return connection.execute(found.order_by(predictions.c.predicted_at.desc()).limit(1)).first()


def as_table(numbers: str, rows: int) -> Floats:
    """The text is the `predicted` or `verdict` column of so many rows, joined by commas."""
    parsed: Any = Parser().parse(f"[{numbers}]")
    return np.frombuffer(parsed.as_buffer(of_type="d")).reshape(rows, -1)


def as_verdicts(policy: Policy, numbers: str, rows: int) -> Verdicts:
    table = as_table(numbers, rows).astype(policy.verdict_type)
    return table if policy.per_label else table[:, 0]


def _is_last_of_its_id(names: list[str], times: Floats) -> Flags:
    """Of the rows with one id in one request, only the last is logged."""
    if len(set(names)) == len(names):
        return np.ones(len(names), bool)
    last = {key: at for at, key in enumerate(zip(names, times.tolist(), strict=True))}
    return np.isin(np.arange(len(names)), list(last.values()))


def _elements(connection: Connection, array: str) -> ColumnElement[Any]:
    """The column has a row for each element of the JSON array."""
    text = literal(array, Text)
    sqlite = connection.dialect.name == "sqlite"
    each = func.json_each(text) if sqlite else func.json_array_elements(cast(text, JSON))
    return type_coerce(each.table_valued("value").c.value, JSON)


def _texts(table: Floats | Verdicts) -> list[str]:
    """Each row becomes its numbers with commas between. JSON's spelling keeps every digit."""
    if not len(table):
        return []
    whole = orjson.dumps(table.reshape(len(table), -1), option=orjson.OPT_SERIALIZE_NUMPY).decode()
    return whole[2:-2].split("],[")
