"""Deployments are kept in the database, and `commit` is where a threshold changes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from sqlalchemy import Connection, Row, Select, delete, func, insert, select, update

from app.core.changes import announce
from app.core.database import upsert
from app.core.errors import Problem, not_found
from app.core.tables import deployments, models, revisions, totals
from app.deployments.state import State, StoredRevision
from models.decisions.policies.base import Threshold


class Totals(NamedTuple):
    name: str
    threshold: Threshold | None
    revision: int
    rows: int
    flagged: int
    dropped: int


_STATE = TypeAdapter(State)
_STORED_REVISION = TypeAdapter(StoredRevision)

HISTORY: Select[*tuple[Any, ...]] = select(deployments.c.id, deployments.c.name, revisions).join(revisions)
CURRENT = HISTORY.where(revisions.c.revision == deployments.c.revision)


def current(connection: Connection, name: str) -> StoredRevision:
    row = connection.execute(CURRENT.where(deployments.c.name == name)).first()
    if row is None:
        raise not_found("deployment", name)
    return as_stored_revision(row)


def earlier(connection: Connection, now: StoredRevision, revision: int) -> StoredRevision:
    if not 1 <= revision <= now.revision:
        detail = f"{now.name!r} has no revision {revision}. Its revisions are 1 to {now.revision}."
        raise Problem(404, "revision_not_found", detail)
    row = connection.execute(
        HISTORY.where(deployments.c.id == now.id, revisions.c.revision == revision)
    ).first()
    if row is None:
        raise not_found("deployment", now.name)
    return as_stored_revision(row)


def require_free(connection: Connection, name: str) -> None:
    if connection.scalar(select(deployments.c.id).where(deployments.c.name == name)):
        detail = f"There is a deployment {name!r} already. Change it with PATCH, or choose another name."
        raise Problem(409, "deployment_exists", detail)


def commit(connection: Connection, new: StoredRevision) -> bool:
    """The revision is appended, unless another has been appended since the one before it was read."""
    if new.revision == 1:
        require_free(connection, new.name)
        connection.execute(insert(deployments).values(id=new.id, name=new.name, revision=1))
    else:
        unchanged = update(deployments).where(
            deployments.c.id == new.id, deployments.c.revision == new.revision - 1
        )
        if not connection.execute(unchanged.values(revision=new.revision)).rowcount:
            return False
    _require_models(connection, (variant.model for variant in new.variants))
    fields = _STORED_REVISION.dump_python(new, mode="json")
    row = {column.name: fields[column.name] for column in revisions.c if column.name in fields}
    state = {name: fields[name] for name in State.__dataclass_fields__}
    connection.execute(
        insert(revisions).values(
            deployment_id=new.id,
            model_id=new.serving.model,
            shadow_id=new.shadow and new.shadow.model,
            state=state,
            **row,
        )
    )
    announce(connection, "deployment", new.name)
    return True


def remove(connection: Connection, now: StoredRevision) -> None:
    connection.execute(delete(deployments).where(deployments.c.id == now.id))
    # The housekeeper knows a deleted deployment by its totals, so one that never had traffic gets some.
    none = upsert(connection, totals).values(deployment_id=now.id, rows=0, flagged=0, dropped=0)
    connection.execute(none.on_conflict_do_nothing())
    announce(connection, "deployment", now.name)


def running_totals(connection: Connection) -> list[Totals]:
    """Each deployment's totals run from when it was made."""
    counts = [func.coalesce(totals.c[name], 0) for name in ("rows", "flagged", "dropped")]
    query = CURRENT.outerjoin(totals, totals.c.deployment_id == deployments.c.id).with_only_columns(
        deployments.c.name, revisions.c.state, deployments.c.revision, *counts
    )
    return [
        Totals(name, _STATE.validate_python(state).shown()["threshold"], *rest)
        for name, state, *rest in connection.execute(query)
    ]


def as_stored_revision(row: Row[*tuple[Any, ...]]) -> StoredRevision:
    return _STORED_REVISION.validate_python(row._asdict() | row.state)


def _require_models(connection: Connection, ids: Iterable[str]) -> None:
    """A model may have been deleted while the change was being worked out."""
    for id in ids:
        if not connection.scalar(select(models.c.id).where(models.c.id == id)):
            raise not_found("model", id)
