"""The last day of traffic: a sample of it to try thresholds on, and what in it needs attention."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, or_

from app.core.tables import revisions, traffic
from app.monitoring import history
from app.monitoring.history import ModelLoader, ModelTally, share, total
from app.monitoring.inputs import report_inputs
from app.monitoring.schemas import Recent
from app.monitoring.tally import DAY, read_sample
from models.arrays import Floats
from models.errors import Notice
from models.wording import listing

_MOST_SAMPLED = 50_000
_MOST_TALLIES = 400
_NOTABLE = 0.01
"""The share of requests or rows from which a fault needs attention."""


@dataclass(frozen=True)
class Sample:
    predicted: dict[str, Floats]
    """By model, for the same rows."""
    weights: Floats
    """How many rows each stands for."""


def sample(connection: Connection, deployment_id: str, model_ids: Sequence[str]) -> Sample | None:
    """The latest rows that each of these models scored, as the one served or as the shadow."""
    scored = [or_(revisions.c.model_id == id, revisions.c.shadow_id == id) for id in model_ids]
    query = history.query([deployment_id], time.time() - DAY).where(*scored, traffic.c.rows > 0)
    columns = (
        traffic.c.rows,
        traffic.c.sample,
        traffic.c.sample_width,
        revisions.c.model_id,
        revisions.c.shadow_id,
    )
    query = query.with_only_columns(*columns).limit(_MOST_TALLIES)
    # Reading newest first and stopping early keeps a change as quick after heavy traffic as after light.
    blocks, sizes, weights = [], [], []
    with connection.execute(query.execution_options(yield_per=8)) as found:
        for rows, cells, width, model, shadow in found:
            kept = read_sample(cells, width)
            half = width // 2 if shadow else width
            blocks.append([kept[:, :half] if id == model else kept[:, half:] for id in model_ids])
            sizes.append(len(kept))
            weights.append(rows / len(kept))
            if sum(sizes) >= _MOST_SAMPLED:
                break
    if not blocks:
        return None
    tables = [np.concatenate(parts) for parts in zip(*blocks, strict=True)]
    known = ~np.isnan([table[:, 0] for table in tables]).any(axis=0)
    predicted = {id: table.compress(known, axis=0) for id, table in zip(model_ids, tables, strict=True)}
    return Sample(predicted, np.repeat(weights, sizes)[known]) if known.any() else None


def summarise(models: ModelLoader, serving: Mapping[str, str]) -> dict[str, Recent]:
    """For many deployments in one query. `serving` has the id of each, and that of its model."""
    by_id = defaultdict(list)
    for row in models.connection.execute(history.query(list(serving), time.time() - DAY)):
        by_id[row.deployment_id].append(history.as_model_tally(row))
    return {id: _summary(models, model_id, by_id[id]) for id, model_id in serving.items()}


def _summary(models: ModelLoader, model_id: str, day: list[ModelTally]) -> Recent:
    if not day:
        return Recent(rows=0, flag_rate=None, attention=[])
    counts = total(day, "rows", "flagged")
    rows = counts.get("rows", 0)
    rate = share(counts.get("flagged", 0), rows) if models[model_id].classes else None
    return Recent(rows=rows, flag_rate=rate, attention=list(_attention(models, model_id, day)))


def _attention(models: ModelLoader, model_id: str, day: list[ModelTally]) -> Iterator[Notice]:
    counts = defaultdict(int, total(day, "rows", "requests", "refused", "dropped", "shadow_failed"))
    inputs = report_inputs(models, model_id, day)
    if counts["refused"] > _NOTABLE * counts["requests"]:
        names = tuple(input.name for input in inputs if input.refused)
        tried = counts["refused"] + counts["requests"]
        cause = f", for values of {listing(names, 3)}" if names else ""
        yield Notice(
            "refused_requests", f"{counts['refused']:,} of {tried:,} requests were refused{cause}.", names
        )
    if names := tuple(input.name for input in inputs if input.drifted):
        yield Notice("drift", f"The values of {listing(names, 3)} have shifted since training.", names)
    if names := tuple(input.name for input in inputs if input.unseen > _NOTABLE * counts["rows"]):
        yield Notice(
            "unseen_levels", f"Callers send levels of {listing(names, 3)} that training never saw.", names
        )
    if counts["shadow_failed"] > _NOTABLE * counts["rows"]:
        yield Notice("shadow_failures", f"The shadow model could not score {counts['shadow_failed']:,} rows.")
    if counts["dropped"]:
        yield Notice("dropped_rows", f"{counts['dropped']:,} rows went unrecorded, as the buffer was full.")
