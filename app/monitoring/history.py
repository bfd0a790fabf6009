"""Stored tallies are read back here, each with the models that its revision served."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simdjson import Parser
from sqlalchemy import ColumnElement, Connection, Select, and_, null, select

from app.core.tables import revisions, traffic
from app.monitoring.counts import Counts
from app.monitoring.tally import COUNTS, Tally, read_sample

_ROWS_A_FETCH = 32
"""A wide model's tally is a megabyte, so only a few are held as text at a time."""


@dataclass(frozen=True, kw_only=True)
class ServedTally(Tally):
    model: str
    shadow: str | None


class History(NamedTuple):
    tallies: list[ServedTally]
    """The newest comes first. Their counts for each input are left out, and are only in `by_model`."""
    by_model: dict[str, Counts]


def query(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """The columns may be of the tallies, or of the revisions that those count."""
    same = (revisions.c[key] == traffic.c[key] for key in ("deployment_id", "revision"))
    return select(*columns).join_from(traffic, revisions, and_(*same))


def read(connection: Connection, *conditions: ColumnElement[bool], samples: bool = False) -> History:
    own = traffic.c.deployment_id, traffic.c.revision, traffic.c.first_at, traffic.c.last_at
    sampled = traffic.c.sample if samples else null(), traffic.c.sample_width
    found = query(*own, COUNTS, *sampled, revisions.c.model_id, revisions.c.shadow_id).where(*conditions)
    found = found.order_by(traffic.c.last_at.desc()).execution_options(yield_per=_ROWS_A_FETCH)
    history = History([], defaultdict(Counts))
    parser = Parser()
    for id, revision, first_at, last_at, text, stored, width, model, shadow in connection.execute(found):
        counts = Counts.from_json(parser, text)
        history.by_model[model] += counts
        tally = id, revision, first_at, last_at, counts.without_inputs(), read_sample(stored, width)
        history.tallies.append(ServedTally(*tally, model=model, shadow=shadow))
    return history


def of_model(connection: Connection, deployment_id: str, model_id: str) -> list[ServedTally]:
    """These tallies count the rows that one model answered in a deployment."""
    return read(
        connection, traffic.c.deployment_id == deployment_id, revisions.c.model_id == model_id
    ).tallies


def sums(connection: Connection, deployment_ids: Sequence[str], since: float) -> dict[str, dict[str, Counts]]:
    """The counts are summed by deployment, and within that by model."""
    found = query(traffic.c.deployment_id, revisions.c.model_id, COUNTS)
    found = found.where(traffic.c.deployment_id.in_(deployment_ids), traffic.c.last_at >= since)
    summed: dict[str, dict[str, Counts]] = {id: {} for id in deployment_ids}
    parser = Parser()
    for id, model, text in connection.execute(found.execution_options(yield_per=_ROWS_A_FETCH)):
        counts = Counts.from_json(parser, text)
        summed[id][model] = summed[id][model] + counts if model in summed[id] else counts
    return summed


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
