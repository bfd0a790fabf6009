"""Making a revision: read, work the change out with no lock held, and commit if nobody came between."""

import time
from dataclasses import dataclass

from app.core.database import Database
from app.core.errors import invalid
from app.core.ids import new_id
from app.core.settings import Settings
from app.deployments import store
from app.deployments.etags import require_match
from app.deployments.evidence import Evidence
from app.deployments.planning import plan
from app.deployments.preview import effect
from app.deployments.schemas import Change, Creation, Deployment, Rollback
from app.deployments.state import SETTABLE, State, StoredRevision
from models.effects import Prices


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
            evidence = Evidence(self.settings, connection, id)
            state = plan(evidence, None, request)
            outcome = effect(evidence, None, state, self.prices)
        new = self._revision(id, None, state, request)
        if self.dry_run:
            return new.describe(etag=None, effect=outcome)
        with self.database.write() as connection:
            store.commit(connection, new)
        return new.describe(effect=outcome)

    def change(self, request: Change | Rollback) -> Deployment:
        """A try fails only because another's succeeded. With If-Match, the next one is the 412."""
        if isinstance(request, Change) and not self.dry_run and request.model_fields_set.isdisjoint(SETTABLE):
            raise invalid("nothing_to_change", f"Send at least one of {', '.join(SETTABLE)}.")
        while True:
            with self.database.read() as connection:
                now = store.current(connection, self.name)
                require_match(connection, now, self.if_match)
                evidence = Evidence(self.settings, connection, now.id)
                if isinstance(request, Rollback):
                    state = store.earlier(connection, now, request.revision).state
                else:
                    state = plan(evidence, now.state, request)
                outcome = effect(evidence, now.state, state, self.prices)
            new = self._revision(now.id, now, state, request)
            if self.dry_run:
                return new.describe(etag=now.etag, effect=outcome)
            with self.database.write() as connection:
                if store.commit(connection, new):
                    return new.describe(effect=outcome)

    def _revision(
        self, id: str, now: StoredRevision | None, state: State, request: Change | Rollback
    ) -> StoredRevision:
        return StoredRevision(
            **vars(state),
            id=id,
            name=self.name,
            revision=now.revision + 1 if now else 1,
            changes=state.changes_from(now) if now else [],
            restores=request.revision if isinstance(request, Rollback) else None,
            reason=request.reason,
            created_by=self.who,
            created_at=time.time(),
        )
