"""A deployment's traffic over a window of time, summed over every worker."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from app.core.tables import traffic
from app.monitoring import history
from app.monitoring.feedback import join_feedback, report_feedback
from app.monitoring.history import ModelLoader, ModelTally, answer_alike, share, total
from app.monitoring.inputs import report_inputs
from app.monitoring.retention import TIERS
from app.monitoring.schemas import Histogram, Period, RevisionVolume, ShadowTraffic, Share, Traffic, Window
from app.monitoring.tally import DAY, HOUR, MINUTE
from models.model import Model
from models.verdicts import BINS

_STEPS = (MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY, 7 * DAY, 30 * DAY)
_MOST_PERIODS = 200
_MOST_REVISIONS = 100


@dataclass(frozen=True)
class _Scale:
    """Puts any part of the traffic in one model's terms. Rows with other classes count only as rows."""

    model: Model
    comparable: Sequence[ModelTally]

    def volume(self, part: Sequence[ModelTally]) -> dict[str, Any]:
        counts = defaultdict(int, total(part, "rows", "flagged"))
        ours = [served for served in part if served.model in self._ids]
        if self.model.classes:
            flags = {"flagged": counts["flagged"], "flag_rate": share(counts["flagged"], counts["rows"])}
            return {"rows": counts["rows"], **flags, "histograms": self._scores(ours)}
        sums = defaultdict(int, total(ours, "rows", "sum"))
        mean = share(sums["sum"], sums["rows"])
        return {"rows": counts["rows"], "mean_prediction": mean, "histograms": self._predictions(ours)}

    def _scores(self, part: Sequence[ModelTally]) -> list[Histogram]:
        labels = (None,) if self.model.kind == "softmax" else self.model.outputs
        table = total(part, "histogram").get("histogram", np.zeros((len(labels), BINS)))
        return [Histogram(label=label, counts=row) for label, row in zip(labels, table.tolist(), strict=True)]

    def _predictions(self, part: Sequence[ModelTally]) -> list[Histogram]:
        """A regression's answers have no bounds to bin by beforehand, so this is drawn from the samples."""
        if not (tallies := [served.tally for served in part if served.tally.sample.size]):
            return []
        counts = sum(
            np.histogram(tally.sample[:, 0], BINS, self._range)[0] * (tally.rows / len(tally.sample))
            for tally in tallies
        )
        return [Histogram(low=self._range[0], high=self._range[1], counts=np.asarray(counts).tolist())]

    @cached_property
    def _ids(self) -> set[str]:
        return {served.model for served in self.comparable}

    @cached_property
    def _range(self) -> tuple[float, float]:
        answers = np.concatenate([served.tally.sample[:, :1].ravel() for served in self.comparable])
        margin = 1e-9 * np.abs(answers).max() or 1.0  # Equal answers still need bins with some width.
        return float(answers.min() - margin), float(answers.max() + margin)


def report_traffic(models: ModelLoader, deployment_id: str, serving: str, window: Window) -> Traffic:
    """`serving` is the model to speak of if the window has no traffic."""
    past = _read(models, deployment_id, window, samples=False)
    model_id = max(past, key=lambda served: served.tally.revision).model if past else serving
    model = models[model_id]
    if not model.classes:
        past = _read(models, deployment_id, window, samples=True)
    comparable = [served for served in past if answer_alike(models[served.model], model)]
    scale, step = _Scale(model, comparable), _step(past)
    periods = _grouped(past, lambda served: int(served.tally.first_at // step * step))
    revisions = _grouped(past, lambda served: served.tally.revision)[::-1][:_MOST_REVISIONS]
    joined = join_feedback(models.connection, model, comparable)
    return Traffic(
        **scale.volume(past),
        **total(past, "requests", "refused", "dropped"),
        model=model_id,
        predictions=_shares(model, comparable),
        step=step,
        series=[Period(start=start, **scale.volume(part)) for start, part in periods],
        revisions=[_revision(scale, part) for _, part in revisions],
        inputs=report_inputs(models, model_id, past),
        shadow=_shadow(past, decides=bool(model.classes)),
        feedback=report_feedback(joined) if joined else None,
    )


def _read(models: ModelLoader, deployment_id: str, window: Window, *, samples: bool) -> list[ModelTally]:
    query = history.query([deployment_id], window.since.timestamp() if window.since else 0.0, samples=samples)
    if window.until:
        query = query.where(traffic.c.first_at < window.until.timestamp())
    if window.revision:
        query = query.where(traffic.c.revision == window.revision)
    return list(map(history.as_model_tally, models.connection.execute(query)))


def _step(past: Sequence[ModelTally]) -> int:
    """The shortest period that is not too many, and no shorter than the oldest tally may be."""
    if not past:
        return MINUTE
    first = min(served.tally.first_at for served in past)
    rolled = [longer for _, longer, age in TIERS if time.time() - first > age]
    least = max([(past[0].tally.last_at - first) / _MOST_PERIODS, *rolled])
    return next((step for step in _STEPS if step >= least), _STEPS[-1])


def _grouped(
    past: Sequence[ModelTally], key: Callable[[ModelTally], int]
) -> list[tuple[int, list[ModelTally]]]:
    groups = defaultdict(list)
    for served in past:
        groups[key(served)].append(served)
    return sorted(groups.items())


def _revision(scale: _Scale, part: Sequence[ModelTally]) -> RevisionVolume:
    newest, first_at = part[0], min(served.tally.first_at for served in part)
    return RevisionVolume(
        revision=newest.tally.revision,
        model=newest.model,
        first_at=first_at,
        last_at=newest.tally.last_at,
        **scale.volume(part),
    )


def _shares(model: Model, comparable: Sequence[ModelTally]) -> list[Share]:
    counts = total(comparable, "rows", "verdicts")
    given = counts.get("verdicts", np.zeros(len(model.classes), int)).tolist()
    return [
        Share(label=label, rows=rows, rate=share(rows, counts.get("rows", 0)))
        for label, rows in zip(model.classes, given, strict=True)
    ]


def _shadow(past: Sequence[ModelTally], *, decides: bool) -> ShadowTraffic | None:
    """Of the latest pair of a model and its shadow."""
    shadowed = [served for served in past if served.shadow]
    if not shadowed:
        return None
    _, model, shadow = max(shadowed, key=lambda served: served.tally.revision)
    counts = defaultdict(int, total(one for one in shadowed if (one.model, one.shadow) == (model, shadow)))
    rows = counts["shadow_rows"]
    return ShadowTraffic(
        model=shadow,
        rows=rows,
        failed=counts["shadow_failed"],
        agreement=share(counts["shadow_agreed"], rows) if decides else None,
        flag_rate=share(counts["shadow_flagged"], rows) if decides else None,
        mean_difference=share(counts["shadow_gap"], rows),
    )
