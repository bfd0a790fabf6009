"""Thresholds are tried on a sample of the last day's traffic."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection, or_

from app.core.tables import revisions, traffic
from app.monitoring import history
from app.monitoring.periods import DAY
from app.monitoring.tally import read_sample
from models.arrays import Floats

_MOST_ROWS = 50_000
_MOST_SCORES = 500_000
_MOST_TALLIES = 400
"""These bounds keep a preview to milliseconds. So many rows give a flag rate to a fraction of a percent."""


@dataclass(frozen=True)
class TrafficSample:
    predicted: dict[str, Floats]
    """Each model has its predictions for the same rows."""
    weights: Floats
    """Each sampled row stands for so many rows of traffic."""


def recent_sample(
    connection: Connection, deployment_id: str, model_ids: Sequence[str]
) -> TrafficSample | None:
    """The sample is of the latest rows that all these models scored, as the one served or as the shadow."""
    scored = [or_(revisions.c.model_id == id, revisions.c.shadow_id == id) for id in model_ids]
    query = (
        history.query(traffic.c.rows, traffic.c.sample, traffic.c.sample_width)
        .add_columns(revisions.c.model_id, revisions.c.shadow_id)
        .where(traffic.c.deployment_id == deployment_id, traffic.c.last_at >= time.time() - DAY)
        .where(*scored, traffic.c.sample_width > 0)
        .order_by(traffic.c.last_at.desc())
        .limit(_MOST_TALLIES)
    )
    # Reading newest first and stopping early keeps a change as quick after heavy traffic as after light.
    blocks = []
    sizes = []
    weights = []
    with connection.execute(query.execution_options(yield_per=8)) as found:
        for rows, cells, width, model, shadow in found:
            kept = read_sample(cells, width)
            half = width // 2 if shadow else width
            blocks.append([kept[:, :half] if id == model else kept[:, half:] for id in model_ids])
            sizes.append(len(kept))
            weights.append(rows / len(kept))
            if sum(sizes) >= min(_MOST_ROWS, _MOST_SCORES / half):
                break
    if not blocks:
        return None
    tables = [np.concatenate(parts) for parts in zip(*blocks, strict=True)]
    known = ~np.isnan([table[:, 0] for table in tables]).any(axis=0)
    row_weights = np.repeat(weights, sizes)
    if not known.all():
        tables = [table[known] for table in tables]
        row_weights = row_weights[known]
    return TrafficSample(dict(zip(model_ids, tables, strict=True)), row_weights) if known.any() else None
