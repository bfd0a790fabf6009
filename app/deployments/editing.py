"""Making a revision: read, work the change out with no lock held, and commit if nobody came between."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import orjson
from sqlalchemy import Connection

from app.core.database import Database
from app.core.errors import Problem, invalid
from app.core.ids import new_id
from app.core.settings import Settings
from app.deployments import store
from app.deployments.evidence import Evidence
from app.deployments.planning import plan
from app.deployments.preview import effect
from app.deployments.schemas import Change, Creation, Deployment, Difference, Rollback
from app.deployments.store import State, StoredRevision
from app.monitoring.history import ModelLoader
from models.effects import Prices

_SHOWN = ("model", "threshold", "rule", "shadow", "on_missing", "on_unseen")


@dataclass(frozen=True)
class Editor:
    """One request's attempt to change one deployment."""

    database: Database
    settings: Settings
    name: str
    who: str
    if_match: str | None = None
    dry_run: bool = False
    prices: Prices | None = None

    def create(self, request: Creation) -> Deployment:
        id = new_id("dep")
        with self.database.read() as connection:
            store.require_free(connection, self.name)
            evidence = self._evidence(connection, id)
            state = plan(evidence, None, request)
            outcome = effect(evidence, None, state, self.prices)
        new = self._version(id, None, state, request.reason)
        if not self.dry_run:
            with self.database.write() as connection:
                store.commit(connection, new)
        return describe(new, etag=None if self.dry_run else new.etag, effect=outcome)

    def change(self, request: Change) -> Deployment:
        if not (self.dry_run or request.model_fields_set.intersection(_SHOWN)):
            raise invalid("nothing_to_change", f"Send at least one of {', '.join(_SHOWN)}.")
        return self._append(lambda evidence, now: plan(evidence, now.state, request), request.reason)

    def roll_back(self, request: Rollback) -> Deployment:
        def restored(evidence: Evidence, now: StoredRevision) -> State:
            return store.earlier(evidence.models.connection, now, request.revision).state

        return self._append(restored, request.reason, request.revision)

    def _append(
        self,
        work_out: Callable[[Evidence, StoredRevision], State],
        reason: str | None,
        restores: int | None = None,
    ) -> Deployment:
        """A try fails only because another's succeeded. With If-Match, the next one is the 412."""
        while True:
            with self.database.read() as connection:
                now = store.current(connection, self.name)
                require_match(connection, now, self.if_match)
                evidence = self._evidence(connection, now.id)
                state = work_out(evidence, now)
                outcome = effect(evidence, now.state, state, self.prices)
            new = self._version(now.id, now, state, reason, restores)
            if self.dry_run:
                return describe(new, etag=now.etag, effect=outcome)
            with self.database.write() as connection:
                if store.commit(connection, new):
                    return describe(new, effect=outcome)

    def _evidence(self, connection: Connection, id: str) -> Evidence:
        return Evidence(self.settings, ModelLoader(connection), id)

    def _version(
        self,
        id: str,
        now: StoredRevision | None,
        state: State,
        reason: str | None,
        restores: int | None = None,
    ) -> StoredRevision:
        return StoredRevision(
            **vars(state),
            id=id,
            name=self.name,
            revision=now.revision + 1 if now else 1,
            changes=differences(now, state) if now else [],
            restores=restores,
            reason=reason,
            created_by=self.who,
            created_at=time.time(),
        )


def describe(stored: StoredRevision, **more: object) -> Deployment:
    classes = stored.decision.classes if stored.decision else ()
    return Deployment.model_validate(vars(stored) | {"etag": stored.etag, "classes": classes} | more)


def differences(before: State, after: State) -> list[Difference]:
    pairs = ((name, getattr(before, name), getattr(after, name)) for name in _SHOWN)
    return [Difference(field=name, before=old, after=new) for name, old, new in pairs if old != new]


def require_match(connection: Connection, now: StoredRevision, if_match: str | None) -> None:
    """A proxy may have marked the tag as weak, and a shell may have eaten its quotes."""
    if if_match is None or if_match.strip() == "*":
        return
    held = [int(revision) for revision in re.findall(rf"\b{now.id}\.(\d{{1,9}})\b", if_match)]
    if now.revision in held:
        return
    changes, cause = [], f"This ETag is not one of {now.name!r}, which may have been deleted and made again."
    if held and 1 <= held[0] < now.revision:
        changes = differences(store.earlier(connection, now, held[0]), now)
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
        current=describe(now).model_dump(mode="json"),
    )


def _json(value: object) -> str:
    return orjson.dumps(value).decode()
