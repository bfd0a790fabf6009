"""Each deployment's last day in brief, with what in it needs attention."""

import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import compress

from sqlalchemy import Connection

from app.monitoring import history
from app.monitoring.inputs import InputFigures, InputReporter
from app.monitoring.periods import DAY
from app.monitoring.schemas import Recent
from app.monitoring.tally import Counts, add
from models.errors import Notice
from models.wording import listing

_NOTABLE = 0.01
"""The share of requests or rows from which a fault needs attention."""


def last_day(connection: Connection, serving: Mapping[str, str]) -> dict[str, Recent]:
    """`serving` has the id of each deployment, and that of its model."""
    inputs, days = InputReporter(connection), history.sums(connection, list(serving), time.time() - DAY)
    return {id: _brief(inputs, model_id, days[id]) for id, model_id in serving.items()}


def _brief(inputs: InputReporter, model_id: str, by_model: Mapping[str, Counts]) -> Recent:
    if not by_model:
        return Recent(rows=0, flag_rate=None, attention=[])
    summed = add(by_model.values(), "rows", "flagged", "requests", "refused", "dropped", "shadow_failed")
    counts = defaultdict(int, summed)
    rate = history.share(counts["flagged"], counts["rows"]) if inputs.model(model_id).classes else None
    notices = _notices(counts, inputs.report(model_id, by_model))
    return Recent(rows=counts["rows"], flag_rate=rate, attention=list(notices))


def _notices(counts: Counts, inputs: InputFigures) -> Iterator[Notice]:
    if counts["refused"] > _NOTABLE * counts["requests"]:
        names = tuple(compress(inputs.names, inputs.refused.tolist()))
        tried = counts["refused"] + counts["requests"]
        cause = f", for values of {listing(names, 3)}" if names else ""
        yield Notice(
            "refused_requests", f"{counts['refused']:,} of {tried:,} requests were refused{cause}.", names
        )
    if names := tuple(compress(inputs.names, inputs.drift.shifted.tolist())):
        yield Notice("drift", f"The values of {listing(names, 3)} have shifted since training.", names)
    if names := tuple(compress(inputs.names, (inputs.unseen > _NOTABLE * counts["rows"]).tolist())):
        yield Notice(
            "unseen_levels", f"Callers send levels of {listing(names, 3)} that training never saw.", names
        )
    if counts["shadow_failed"] > _NOTABLE * counts["rows"]:
        yield Notice("shadow_failures", f"The shadow model could not score {counts['shadow_failed']:,} rows.")
    if counts["dropped"]:
        yield Notice(
            "dropped_rows", f"The inputs and ids of {counts['dropped']:,} rows found no room in the buffer."
        )
