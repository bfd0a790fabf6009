"""The traffic report sums a deployment's tallies over a window of time, and over every worker."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sqlalchemy import ColumnElement, Connection

from app.core.tables import revisions, traffic
from app.monitoring import history
from app.monitoring.counts import Counts, is_present
from app.monitoring.feedback import report_feedback
from app.monitoring.history import ServedTally, share
from app.monitoring.inputs import InputReporter
from app.monitoring.periods import DAY, HOUR, MINUTE, TIERS
from app.monitoring.schemas import Histogram, Period, RevisionVolume, ShadowTraffic, Share, Traffic, Window
from app.registry.signature import Signature
from models.decisions.histogram import BINS, histogram

_STEPS = (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY)
_MOST_PERIODS = 200
"""A chart has no room for more."""
_MOST_REVISIONS = 100


@dataclass(frozen=True)
class _Axis:
    """Histograms are drawn for one model's answers. Rows of a model with other classes count only as rows."""

    model: Signature
    alike: set[str]
    """These are the ids of the models whose answers mean the same."""
    low: float = 0.0
    high: float = 1.0

    def volume(self, tallies: Sequence[ServedTally]) -> dict[str, Any]:
        """The result has the fields of a `Volume`."""
        rows = sum(tally.counts.rows for tally in tallies)
        comparable = [tally.counts for tally in tallies if tally.model in self.alike]
        table = sum(counts.histogram for counts in comparable)
        if policy := self.model.default_policy:
            labels = policy.compared_labels
            table = table + np.zeros((len(labels), BINS), int)
            flagged = sum(tally.counts.flagged for tally in tallies)
            figures = {"flagged": flagged, "flag_rate": share(flagged, rows)}
        else:
            labels = (None,) if is_present(table) else ()
            total = sum(counts.sum for counts in comparable)
            figures = {"mean_prediction": share(total, sum(counts.rows for counts in comparable))}
        histograms = [
            Histogram(label=label, low=self.low, high=self.high, counts=row)
            for label, row in zip(labels, np.atleast_2d(table).tolist(), strict=False)
        ]
        return {"rows": rows, "histograms": histograms, **figures}


def report_traffic(connection: Connection, deployment_id: str, serving: str, window: Window) -> Traffic:
    """The report is about the window's latest model, or about `serving` if the window has no traffic."""
    within = _within(deployment_id, window)
    inputs = InputReporter(connection)
    latest = history.query(revisions.c.model_id).where(*within).order_by(traffic.c.revision.desc()).limit(1)
    model_id = connection.scalar(latest) or serving
    model = inputs.model(model_id)
    tallies, by_model = history.read(connection, *within, samples=not model.classes)
    axis = _Axis(model, {id for id in by_model if inputs.model(id).answers_like(model)})
    if not model.classes:
        axis, tallies = _with_histograms(axis, tallies)
    comparable = [tally for tally in tallies if tally.model in axis.alike]
    step = _step(tallies)
    periods = _grouped(tallies, lambda tally: int(tally.first_at // step * step))
    by_revision = _grouped(tallies, lambda tally: tally.revision)[::-1][:_MOST_REVISIONS]
    return Traffic(
        **axis.volume(tallies),
        requests=sum(counts.requests for counts in by_model.values()),
        refused=sum(counts.refused for counts in by_model.values()),
        dropped=sum(counts.dropped for counts in by_model.values()),
        model=model_id,
        predictions=_shares(model, [by_model[id] for id in axis.alike]),
        step=step,
        series=[Period(start=start, **axis.volume(part)) for start, part in periods],
        revisions=[_revision(axis, part) for _, part in by_revision],
        inputs=inputs.report(model_id, by_model).describe(),
        shadow=_shadow(tallies, decides=bool(model.classes)),
        feedback=report_feedback(connection, model, comparable, window),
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


def _with_histograms(axis: _Axis, tallies: list[ServedTally]) -> tuple[_Axis, list[ServedTally]]:
    """A regression's answers have no bounds to bin by beforehand, so its histograms come from the samples."""

    def has_sample(tally: ServedTally) -> bool:
        return tally.model in axis.alike and tally.sample.size > 0

    answers = [tally.sample[:, 0] for tally in filter(has_sample, tallies)]
    if not answers:
        return axis, tallies
    low = float(min(map(np.min, answers)))
    high = float(max(map(np.max, answers)))
    margin = 1e-9 * max(-low, high) or 1.0  # Equal answers still need bins with some width.
    axis = replace(axis, low=low - margin, high=high + margin)

    def binned(tally: ServedTally) -> ServedTally:
        sampled = histogram((tally.sample[:, 0] - axis.low) / (axis.high - axis.low))
        counts = replace(tally.counts, histogram=sampled * (tally.counts.rows / len(tally.sample)))
        return replace(tally, counts=counts)

    return axis, [binned(tally) if has_sample(tally) else tally for tally in tallies]


def _step(tallies: Sequence[ServedTally]) -> int:
    """The step is the shortest that gives few enough periods, and is no shorter than the oldest tally."""
    if not tallies:
        return MINUTE
    first = min(tally.first_at for tally in tallies)
    merged_spans = [tier.longer for tier in TIERS if time.time() - first > tier.age]
    least = max([(tallies[0].last_at - first) / _MOST_PERIODS, *merged_spans])
    return next((step for step in _STEPS if step >= least), _STEPS[-1])


def _grouped(
    tallies: Iterable[ServedTally], key: Callable[[ServedTally], int]
) -> list[tuple[int, list[ServedTally]]]:
    groups = defaultdict(list)
    for tally in tallies:
        groups[key(tally)].append(tally)
    return sorted(groups.items())


def _revision(axis: _Axis, tallies: Sequence[ServedTally]) -> RevisionVolume:
    newest = tallies[0]
    return RevisionVolume(
        revision=newest.revision,
        model=newest.model,
        first_at=min(tally.first_at for tally in tallies),
        last_at=newest.last_at,
        **axis.volume(tallies),
    )


def _shares(model: Signature, comparable: Sequence[Counts]) -> list[Share]:
    whole = sum(counts.rows for counts in comparable)
    given = sum((counts.verdicts for counts in comparable), np.zeros(len(model.classes), int))
    return [
        Share(label=label, rows=rows, rate=share(rows, whole))
        for label, rows in zip(model.classes, given.tolist(), strict=True)
    ]


def _shadow(tallies: Sequence[ServedTally], *, decides: bool) -> ShadowTraffic | None:
    """Only the latest pair of a model and its shadow is reported."""
    shadowed = [tally for tally in tallies if tally.shadow]
    if not shadowed:
        return None
    latest = max(shadowed, key=lambda tally: tally.revision)
    same = (
        tally.counts for tally in shadowed if (tally.model, tally.shadow) == (latest.model, latest.shadow)
    )
    counts = sum(same, Counts())
    return ShadowTraffic(
        model=latest.shadow,
        rows=counts.shadow_rows,
        failed=counts.shadow_failed,
        agreement=share(counts.shadow_agreed, counts.shadow_rows) if decides else None,
        flag_rate=share(counts.shadow_flagged, counts.shadow_rows) if decides else None,
        mean_difference=share(counts.shadow_gap, counts.shadow_rows),
    )
