"""Writing tallies, and each deployment's running totals, which retention never lowers."""

from collections.abc import Sequence
from typing import NamedTuple

from app.core.database import Database, upsert
from app.core.tables import totals, traffic
from app.monitoring.tally import MINUTE, Count, Counts, Tally, add

TOTALS: tuple[Count, ...] = ("rows", "flagged", "dropped")


class Draft(NamedTuple):
    """A tally that its worker is still adding to."""

    id: str
    tally: Tally
    unwritten: Counts
    """What the totals have yet to gain. Empty once the tally is stored as it stands."""


def save(database: Database, drafts: Sequence[Draft]) -> None:
    """Two statements, whatever the number: each costs a wait for the interpreter on a busy worker."""
    rows = [draft.tally.as_row(draft.id, MINUTE) for draft in drafts]
    gains: dict[str, Counts] = {}
    for draft in drafts:
        id = draft.tally.deployment_id
        gains[id] = add([gains.get(id, {}), draft.unwritten])
    more = [
        {"deployment_id": id} | {name: int(gain.get(name, 0)) for name in TOTALS}
        for id, gain in gains.items()
    ]
    with database.write() as connection:
        tallies = upsert(connection, traffic).values(rows)
        newer = {name: tallies.excluded[name] for name in rows[0] if name != "id"}
        connection.execute(tallies.on_conflict_do_update(index_elements=["id"], set_=newer))
        sums = upsert(connection, totals).values(more)
        raised = {str(name): totals.c[name] + sums.excluded[name] for name in TOTALS}
        connection.execute(sums.on_conflict_do_update(index_elements=["deployment_id"], set_=raised))
