"""If-Match refuses a change that was made on a stale revision, and says what has happened since."""

import re

import orjson
from sqlalchemy import Connection

from app.core.errors import Problem
from app.deployments import store
from app.deployments.state import StoredRevision


def require_none_expected(name: str, if_match: str | None) -> None:
    """No tag matches a deployment that does not exist, not even `*`."""
    if if_match is not None:
        raise Problem(
            412, "stale_revision", f"There is no deployment {name!r}. To create it, send no If-Match."
        )


def require_match(connection: Connection, now: StoredRevision, if_match: str | None) -> None:
    """A proxy may have marked the tag as weak, and a shell may have eaten its quotes."""
    if if_match is None or if_match.strip() == "*":
        return
    held = [int(revision) for revision in re.findall(rf"\b{now.id}\.(\d{{1,9}})\b", if_match)]
    if now.revision in held:
        return
    changes = []
    cause = f"This ETag is not one of {now.name!r}, which may have been deleted and made again."
    if held and 1 <= held[0] < now.revision:
        changes = now.changes_from(store.earlier(connection, now, held[0]))
        what = "; ".join(
            f"{one.field} went from {_json(one.before)} to {_json(one.after)}" for one in changes
        )
        cause = (
            f"{now.name!r} has changed since revision {held[0]}: {what or 'it is back in the same state'}."
        )
    why = f" ({now.reason!r})" if now.reason else ""
    raise Problem(
        412,
        "stale_revision",
        f"{cause} Revision {now.revision} is by {now.created_by}{why}. To go ahead, send its ETag.",
        {"ETag": now.etag},
        changes=[one.model_dump() for one in changes],
        current=now.describe().model_dump(mode="json"),
    )


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
