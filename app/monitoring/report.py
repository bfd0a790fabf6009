"""A deployment's traffic over a window of time, summed over every worker."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection

from app.core.tables import revisions, traffic
from app.monitoring import history
from app.monitoring.feedback import report_feedback
from app.monitoring.history import Served, share, total
from app.monitoring.inputs import InputReporter
from app.monitoring.periods import DAY, HOUR, MINUTE, TIERS
from app.monitoring.schemas import Histogram, Period, RevisionVolume, ShadowTraffic, Share, Traffic, Window
from app.registry.signature import Signature
from models.decisions.histogram import BINS, histogram

_STEPS = (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY)
_MOST_PERIODS = 200
_MOST_REVISIONS = 100


@dataclass(frozen=True)
class _Scale:
    """Puts any part of the traffic in one model's terms. Rows with other classes count only as rows."""

    model: Signature
    alike: set[str]
    """The models whose answers mean the same."""
    low: float = 0.0
    high: float = 1.0

    def volume(self, part: Sequence[Served]) -> dict[str, Any]:
        counts = defaultdict(int, total(part, "rows", "flagged"))
        ours = total((tally for tally in part if tally.model in self.alike), "rows", "sum", "histogram")
        if policy := self.model.default_policy:
            labels = policy.compared_labels
            table = ours.get("histogram", np.zeros((len(labels), BINS), int)).tolist()
            gist = {"flagged": counts["flagged"], "flag_rate": share(counts["flagged"], counts["rows"])}
        else:
            labels, table = (None,), [ours["histogram"].tolist()] if "histogram" in ours else []
            gist = {"mean_prediction": share(ours.get("sum", 0), ours.get("rows", 0))}
        histograms = [
            Histogram(label=label, low=self.low, high=self.high, counts=row)
            for label, row in zip(labels, table, strict=False)
        ]
        return {"rows": counts["rows"], "histograms": histograms, **gist}


def report_traffic(connection: Connection, deployment_id: str, serving: str, window: Window) -> Traffic:
    """`serving` is the model to speak of if the window has no traffic."""
    within, inputs = _within(deployment_id, window), InputReporter(connection)
    latest = history.query(revisions.c.model_id).where(*within).order_by(traffic.c.revision.desc()).limit(1)
    model_id = connection.scalar(latest) or serving
    model = inputs.model(model_id)
    past, by_model = history.read(connection, *within, samples=not model.classes)
    scale = _Scale(model, {id for id in by_model if inputs.model(id).answers_like(model)})
    if not model.classes:
        scale, past = _binned(scale, past)
    comparable, step = [tally for tally in past if tally.model in scale.alike], _step(past)
    periods = _grouped(past, lambda tally: int(tally.first_at // step * step))
    by_revision = _grouped(past, lambda tally: tally.revision)[::-1][:_MOST_REVISIONS]
    return Traffic(
        **scale.volume(past),
        **total(past, "requests", "refused", "dropped"),
        model=model_id,
        predictions=_shares(model, comparable),
        step=step,
        series=[Period(start=start, **scale.volume(part)) for start, part in periods],
        revisions=[_revision(scale, part) for _, part in by_revision],
        inputs=inputs.report(model_id, by_model).describe(),
        shadow=_shadow(past, decides=bool(model.classes)),
        feedback=report_feedback(connection, model, comparable),
    )


def _within(deployment_id: str, window: Window) -> list[ColumnElement[bool]]:
    conditions = [traffic.c.deployment_id == deployment_id]
    if window.since:
        conditions.append(traffic.c.last_at >= window.since.timestamp())
    if window.until:
        conditions.append(traffic.c.first_at < window.until.timestamp())
    if window.revision:
        conditions.append(traffic.c.revision == window.revision)
    return conditions


def _binned(scale: _Scale, past: list[Served]) -> tuple[_Scale, list[Served]]:
    """A regression's answers have no bounds to bin by beforehand, so its histograms come from the samples."""
    answers = [tally.sample[:, 0] for tally in past if tally.model in scale.alike and tally.sample.size]
    if not answers:
        return scale, past
    low, high = float(min(map(np.min, answers))), float(max(map(np.max, answers)))
    margin = 1e-9 * max(-low, high) or 1.0  # Equal answers still need bins with some width.
    scale = replace(scale, low=low - margin, high=high + margin)

    def binned(tally: Served) -> Served:
        counts = histogram((tally.sample[:, 0] - scale.low) / (scale.high - scale.low))
        return replace(tally, counts=tally.counts | {"histogram": counts * (tally.rows / len(tally.sample))})

    return scale, [
        binned(tally) if tally.model in scale.alike and tally.sample.size else tally for tally in past
    ]


def _step(past: Sequence[Served]) -> int:
    """The shortest period that is not too many, and no shorter than the oldest tally may be."""
    if not past:
        return MINUTE
    first = min(tally.first_at for tally in past)
    rolled = [longer for _, longer, age in TIERS if time.time() - first > age]
    least = max([(past[0].last_at - first) / _MOST_PERIODS, *rolled])
    return next((step for step in _STEPS if step >= least), _STEPS[-1])


def _grouped(past: Sequence[Served], key: Callable[[Served], int]) -> list[tuple[int, list[Served]]]:
    groups = defaultdict(list)
    for tally in past:
        groups[key(tally)].append(tally)
    return sorted(groups.items())


def _revision(scale: _Scale, part: Sequence[Served]) -> RevisionVolume:
    newest, first_at = part[0], min(tally.first_at for tally in part)
    return RevisionVolume(
        revision=newest.revision,
        model=newest.model,
        first_at=first_at,
        last_at=newest.last_at,
        **scale.volume(part),
    )


def _shares(model: Signature, comparable: Sequence[Served]) -> list[Share]:
    counts = total(comparable, "rows", "verdicts")
    given = counts.get("verdicts", np.zeros(len(model.classes), int)).tolist()
    return [
        Share(label=label, rows=rows, rate=share(rows, counts.get("rows", 0)))
        for label, rows in zip(model.classes, given, strict=True)
    ]


def _shadow(past: Sequence[Served], *, decides: bool) -> ShadowTraffic | None:
    """Of the latest pair of a model and its shadow."""
    shadowed = [tally for tally in past if tally.shadow]
    if not shadowed:
        return None
    latest = max(shadowed, key=lambda tally: tally.revision)
    same = (tally for tally in shadowed if (tally.model, tally.shadow) == (latest.model, latest.shadow))
    counts = defaultdict(int, total(same))
    rows = counts["shadow_rows"]
    return ShadowTraffic(
        model=latest.shadow,
        rows=rows,
        failed=counts["shadow_failed"],
        agreement=share(counts["shadow_agreed"], rows) if decides else None,
        flag_rate=share(counts["shadow_flagged"], rows) if decides else None,
        mean_difference=share(counts["shadow_gap"], rows),
    )
