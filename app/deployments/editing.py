"""An edit makes a revision. Most need only the database, and are worked out in their own transaction."""

import time
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sqlalchemy import Connection

from app.core.errors import Problem, invalid
from app.core.ids import new_id
from app.core.settings import Settings
from app.core.urgent import UrgentWork
from app.deployments import store
from app.deployments.etags import require_match, require_none_expected
from app.deployments.evidence import Evidence, ScoreEvidence, ScoresNeeded
from app.deployments.planning import plan
from app.deployments.preview import Previewer
from app.deployments.schemas import Change, Creation, Deployment, Rollback
from app.deployments.state import SETTABLE, StoredRevision

_TRIES = 3
"""A rule is worked out at most so many times, if others keep changing the deployment meanwhile."""


class Transition(NamedTuple):
    before: StoredRevision | None
    after: StoredRevision


@dataclass(frozen=True)
class Edit:
    """An edit is what one request asks of one deployment."""

    name: str
    request: Creation | Change | Rollback
    who: str
    if_match: str | None = None


@dataclass(frozen=True)
class Editor:
    urgent: UrgentWork
    previewer: Previewer
    dry_run: bool

    async def apply(self, edit: Edit) -> Deployment:
        if (
            type(edit.request) is Change
            and not self.dry_run
            and edit.request.model_fields_set.isdisjoint(SETTABLE)
        ):
            raise invalid("nothing_to_change", f"Send at least one of {', '.join(SETTABLE)}.")
        try:
            if self.dry_run:
                before, after = await self.urgent.read(partial(work_out, edit=edit))
            else:
                before, after = await self.urgent.write(partial(commit, edit=edit))
        except ScoresNeeded:
            before, after = await self._apply_rule(edit)
        if self.dry_run:
            effect = await self.previewer.of_trial(before, after)
            return after.describe(etag=before.etag if before else None, effect=effect)
        return after.describe(effect=await self.previewer.of_change(before, after))

    async def _apply_rule(self, edit: Edit) -> Transition:
        """The rule is worked out in another process, and committed only if nobody came between."""
        work = _work_out_trial if self.dry_run else work_out
        for _ in range(_TRIES):
            transition = await self.previewer.reporter.call(work, edit, self.previewer.settings)
            if self.dry_run or await self.urgent.write(partial(store.commit, new=transition.after)):
                return transition
        detail = f"Others changed {edit.name!r} each time that this rule had been worked out. Send it again."
        raise Problem(409, "edit_conflict", detail)


def commit(connection: Connection, edit: Edit) -> Transition:
    """`connection` must be writing, so that nobody can come between."""
    transition = work_out(connection, edit)
    store.commit(connection, transition.after)
    return transition


def _work_out_trial(connection: Connection, edit: Edit, settings: Settings | None = None) -> Transition:
    """Each function has its own turns in the previewer, so dry runs that call this delay no real change."""
    return work_out(connection, edit, settings)


def work_out(connection: Connection, edit: Edit, settings: Settings | None = None) -> Transition:
    """Without the `settings` that lead to stored scores, a rule that needs those raises `ScoresNeeded`."""
    request = edit.request
    before = None
    if isinstance(request, Creation):
        store.require_free(connection, edit.name)
        require_none_expected(edit.name, edit.if_match)
    else:
        before = store.current(connection, edit.name)
        require_match(connection, before, edit.if_match)
    id = before.id if before else new_id("dep")
    if isinstance(request, Rollback):
        assert before
        state = store.earlier(connection, before, request.revision).state
    else:
        evidence = ScoreEvidence(connection, settings, id) if settings else Evidence(connection)
        state = plan(evidence, before.state if before else None, request)
    after = StoredRevision(
        **vars(state),
        id=id,
        name=edit.name,
        revision=before.revision + 1 if before else 1,
        changes=state.changes_from(before) if before else [],
        restores=request.revision if isinstance(request, Rollback) else None,
        reason=request.reason,
        created_by=edit.who,
        created_at=time.time(),
    )
    return Transition(before, after)
