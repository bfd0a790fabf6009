"""Reading tallies back, each with the models that it is a tally of."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, null, select

from app.core.tables import revisions, traffic
from app.monitoring.tally import Count, Counts, Tally, add, from_row
from app.registry import store as registry
from models.drift import Baseline
from models.model import Model


class ModelTally(NamedTuple):
    tally: Tally
    model: str
    shadow: str | None


@dataclass(frozen=True)
class ModelLoader:
    """Loads each model once, for the length of one request."""

    connection: Connection
    _models: dict[str, Model] = field(default_factory=dict)
    _baselines: dict[str, Baseline] = field(default_factory=dict)

    def __getitem__(self, id: str) -> Model:
        if id not in self._models:
            self._models[id] = registry.load(self.connection, id)
        return self._models[id]

    def baseline(self, id: str) -> Baseline:
        if id not in self._baselines:
            self._baselines[id] = Baseline(self[id].encoder.inputs)
        return self._baselines[id]


def query(
    deployment_ids: Sequence[str], since: float = 0.0, *, samples: bool = False
) -> Select[*tuple[Any, ...]]:
    """Tallies, newest first."""
    columns = [null().label(one.name) if one.name == "sample" and not samples else one for one in traffic.c]
    same = (revisions.c.deployment_id == traffic.c.deployment_id) & (
        revisions.c.revision == traffic.c.revision
    )
    return (
        select(*columns, revisions.c.model_id, revisions.c.shadow_id)
        .join(revisions, same)
        .where(traffic.c.deployment_id.in_(deployment_ids), traffic.c.last_at >= since)
        .order_by(traffic.c.last_at.desc())
    )


def as_model_tally(row: Row[*tuple[Any, ...]]) -> ModelTally:
    return ModelTally(from_row(row), row.model_id, row.shadow_id)


def total(history: Iterable[ModelTally], *only: Count) -> Counts:
    return add((served.tally.counts for served in history), *only)


def answer_alike(one: Model, other: Model) -> bool:
    """Whether their answers mean the same, so that they can be compared and added up."""
    return one.classes == other.classes and (not one.classes or one.kind == other.kind)


def share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
