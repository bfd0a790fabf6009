"""Tallies are written here, with each deployment's running totals, which retention never lowers."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from app.core.database import Database, give_way, upsert
from app.core.ids import new_id
from app.core.settings import MiB
from app.core.tables import revisions, totals, traffic
from app.monitoring.counts import Counts
from app.monitoring.periods import MINUTE
from app.monitoring.tally import Origin, Tally

_TALLIES_A_WRITE = 100
_BYTES_A_WRITE = 4 * MiB
_BYTES_KEPT = 32 * MiB
"""Past this size, written tallies are closed early. That costs more rows, and loses no count."""


class _Draft(NamedTuple):
    id: str
    tally: Tally
    gain: Counts | None
    """The totals have yet to gain this. It is None once the tally is stored as it stands."""


class OpenTallies:
    """A worker owns a row for each revision and minute, which it overwrites as the minute goes on."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._drafts: dict[Origin, _Draft] = {}

    def add(self, origin: Origin, tally: Tally) -> None:
        if draft := self._drafts.get(origin):
            gain = (draft.gain or Counts()) + _for_totals(tally.counts)
            self._drafts[origin] = _Draft(draft.id, draft.tally + tally, gain)
        else:
            self._drafts[origin] = _Draft(new_id("t"), tally, _for_totals(tally.counts))

    def write(self) -> None:
        """Only a tally that is written is let go. While writes fail, it covers more time in the same room."""
        for at, origins in enumerate(self._groups()):
            if at:
                give_way()
            self._save(origins)
            self._drafts |= {origin: self._drafts[origin]._replace(gain=None) for origin in origins}
        minute = time.time() // MINUTE * MINUTE
        size = 0
        for origin, draft in reversed(list(self._drafts.items())):
            size += draft.tally.size
            if draft.tally.first_at < minute or size > _BYTES_KEPT:
                del self._drafts[origin]

    def _groups(self) -> Iterator[list[Origin]]:
        group: list[Origin] = []
        size = 0
        for origin in [origin for origin, draft in self._drafts.items() if draft.gain is not None]:
            group.append(origin)
            size += self._drafts[origin].tally.size
            if len(group) == _TALLIES_A_WRITE or size > _BYTES_A_WRITE:
                yield group
                group = []
                size = 0
        if group:
            yield group

    def _save(self, origins: Sequence[Origin]) -> None:
        """Any number take three statements, as each statement waits for the interpreter on a busy worker."""
        rows = {
            origin: self._drafts[origin].tally.as_row(self._drafts[origin].id, MINUTE) for origin in origins
        }
        known = select(revisions.c.deployment_id, revisions.c.revision, revisions.c.created_at).where(
            revisions.c.deployment_id.in_({origin.deployment_id for origin in origins}),
            revisions.c.revision.in_({origin.revision for origin in origins}),
        )
        with self._database.write() as connection:
            # A revision may have been deleted, or lost in a restore.
            standing = [
                origin for origin in map(Origin._make, connection.execute(known).all()) if origin in rows
            ]
            if not standing:
                return
            tallies = upsert(connection, traffic).values([rows[origin] for origin in standing])
            newer = {name: tallies.excluded[name] for name in rows[standing[0]] if name != "id"}
            connection.execute(tallies.on_conflict_do_update(index_elements=["id"], set_=newer))
            sums = upsert(connection, totals).values(self._gains(standing))
            raised = {name: totals.c[name] + sums.excluded[name] for name in ("rows", "flagged", "dropped")}
            connection.execute(sums.on_conflict_do_update(index_elements=["deployment_id"], set_=raised))

    def _gains(self, origins: Sequence[Origin]) -> list[dict[str, object]]:
        gains = defaultdict[str, Counts](Counts)
        for origin in origins:
            gains[origin.deployment_id] += self._drafts[origin].gain or Counts()
        return [
            {"deployment_id": id, "rows": gain.rows, "flagged": gain.flagged, "dropped": gain.dropped}
            for id, gain in gains.items()
        ]


def _for_totals(counts: Counts) -> Counts:
    """Only these counts mean the same under every model."""
    return Counts(rows=counts.rows, flagged=counts.flagged, dropped=counts.dropped)
