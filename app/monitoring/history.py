"""Reading tallies back, each with the models that it is a tally of."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from simdjson import Parser
from sqlalchemy import ColumnElement, Connection, Select, and_, func, null, select

from app.core.tables import revisions, traffic
from app.monitoring.tally import COUNTS, Count, Counts, Tally, add, read_counts, read_sample

_OF_INPUTS: tuple[Count, ...] = ("faults", "refusals", "bins")


@dataclass(frozen=True, kw_only=True)
class Served(Tally):
    model: str
    shadow: str | None


class History(NamedTuple):
    tallies: list[Served]
    """Newest first, and without their counts for each input: a wide model's would take gigabytes."""
    by_model: dict[str, Counts]
    """Every count, summed."""


def query(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """Of tallies, and of the revisions that they count."""
    same = (revisions.c[key] == traffic.c[key] for key in ("deployment_id", "revision"))
    return select(*columns).join_from(traffic, revisions, and_(*same))


def read(connection: Connection, *conditions: ColumnElement[bool], samples: bool = False) -> History:
    own = traffic.c.deployment_id, traffic.c.revision, traffic.c.first_at, traffic.c.last_at
    sampled = traffic.c.sample if samples else null(), traffic.c.sample_width
    found = query(*own, COUNTS, *sampled, revisions.c.model_id, revisions.c.shadow_id).where(*conditions)
    tallies, by_model, parser = [], defaultdict[str, Counts](dict), Parser()
    for id, revision, first_at, last_at, text, cells, width, model, shadow in connection.execute(
        found.order_by(traffic.c.last_at.desc()).execution_options(yield_per=32)
    ):
        counts = read_counts(parser, text)
        by_model[model] = add([by_model[model], counts])
        brief = {name: count for name, count in counts.items() if name not in _OF_INPUTS}
        sample = read_sample(cells, width)
        tallies.append(Served(id, revision, first_at, last_at, brief, sample, model=model, shadow=shadow))
    return History(tallies, by_model)


def sums(connection: Connection, deployment_ids: Sequence[str], since: float) -> dict[str, dict[str, Counts]]:
    """By deployment and then by model."""
    # A row for each deployment: on a busy worker, each row that is fetched waits for the interpreter.
    lines = (func.aggregate_strings(column, "\n") for column in (revisions.c.model_id, COUNTS))
    found = query(traffic.c.deployment_id, *lines).group_by(traffic.c.deployment_id)
    found = found.where(traffic.c.deployment_id.in_(deployment_ids), traffic.c.last_at >= since)
    summed, parser = {id: dict[str, Counts]() for id in deployment_ids}, Parser()
    for id, models, texts in connection.execute(found.execution_options(yield_per=16)):
        by_model = defaultdict(list)
        for model, text in zip(models.split("\n"), texts.split("\n"), strict=True):
            by_model[model].append(text)
        summed[id] = {
            model: add(read_counts(parser, text) for text in its) for model, its in by_model.items()
        }
    return summed


def total(tallies: Iterable[Tally], *only: Count) -> Counts:
    return add((tally.counts for tally in tallies), *only)


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
