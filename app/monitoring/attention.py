"""Each deployment's last day is summed up here, with whatever in it needs attention."""

import time
from collections.abc import Collection, Iterator, Mapping
from itertools import compress

from sqlalchemy import Connection

from app.monitoring import history
from app.monitoring.counts import Counts
from app.monitoring.inputs import InputFigures, InputReporter
from app.monitoring.periods import DAY
from app.monitoring.schemas import Recent
from models.errors import Notice
from models.wording import listing

_NOTABLE_SHARE = 0.01
"""A fault needs attention once it is in this share of the requests or rows. Fewer are everyday slips."""
_NAMES_SHOWN = 3


def last_day(connection: Connection, serving: Mapping[str, str]) -> dict[str, Recent]:
    """`serving` maps the id of each deployment to that of its model."""
    inputs = InputReporter(connection)
    days = history.sums(connection, list(serving), time.time() - DAY)
    return {id: _recent(inputs, model_id, days[id]) for id, model_id in serving.items()}


def _recent(inputs: InputReporter, model_id: str, by_model: Mapping[str, Counts]) -> Recent:
    if not by_model:
        return Recent(rows=0, flag_rate=None, attention=[])
    rows = sum(counts.rows for counts in by_model.values())
    flagged = sum(counts.flagged for counts in by_model.values())
    rate = history.share(flagged, rows) if inputs.model(model_id).classes else None
    notices = _notices(by_model.values(), rows, inputs.report(model_id, by_model))
    return Recent(rows=rows, flag_rate=rate, attention=list(notices))


def _notices(parts: Collection[Counts], rows: int, inputs: InputFigures) -> Iterator[Notice]:
    answered = sum(counts.requests for counts in parts)
    if (refused := sum(counts.refused for counts in parts)) > _NOTABLE_SHARE * answered:
        names = tuple(compress(inputs.names, inputs.refused.tolist()))
        cause = f", for values of {listing(names, _NAMES_SHOWN)}" if names else ""
        message = f"{refused:,} of {refused + answered:,} requests were refused{cause}."
        yield Notice("refused_requests", message, names)
    if names := tuple(compress(inputs.names, inputs.drift.shifted.tolist())):
        message = f"The values of {listing(names, _NAMES_SHOWN)} have shifted since training."
        yield Notice("drift", message, names)
    if names := tuple(compress(inputs.names, (inputs.unseen > _NOTABLE_SHARE * rows).tolist())):
        message = f"Callers send levels of {listing(names, _NAMES_SHOWN)} that training never saw."
        yield Notice("unseen_levels", message, names)
    if (failed := sum(counts.shadow_failed for counts in parts)) > _NOTABLE_SHARE * rows:
        yield Notice("shadow_failures", f"The shadow model could not score {failed:,} rows.")
    if dropped := sum(counts.dropped for counts in parts):
        yield Notice("dropped_rows", f"The inputs and ids of {dropped:,} rows found no room in the buffer.")
