"""What feedback tells of live predictions, and how much of them it covers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import orjson
from sqlalchemy import BindParameter, Connection, Select, bindparam, func, select

from app.core.tables import feedback, predictions
from app.monitoring import outcome_log, prediction_log
from app.monitoring.history import share, total
from app.monitoring.labels import as_actual
from app.monitoring.schemas import Coverage, FeedbackMetrics, Sides
from app.monitoring.tally import Tally
from models import verdicts
from models.arrays import Floats
from models.decision import Decision
from models.errors import Notice
from models.intervals import share_interval
from models.labelled import Labelled
from models.metrics import ClassMetrics, measure
from models.model import Model
from models.rules import FEWEST_ROWS

MOST_ROWS = 200_000
"""Metrics and rules use so many of the latest labelled rows. Coverage counts them all."""


@dataclass(frozen=True)
class Replay(Decision):
    """Decides as was decided at the time, whatever the threshold was then."""

    answered: verdicts.Verdicts | None = None

    def decide(self, probabilities: Floats) -> verdicts.Verdicts:
        assert self.answered is not None
        return self.answered


@dataclass(frozen=True)
class JoinedFeedback:
    scores: Labelled
    replay: Replay | None
    coverage: Sides

    @property
    def gap(self) -> str | None:
        """Says so if one side of the threshold has hardly any labels, while the other has."""
        sides = [("flagged", self.coverage.flagged), ("unflagged", self.coverage.unflagged)]
        (name, poor), (_, rich) = sorted(
            sides, key=lambda side: 1.0 if side[1].share is None else side[1].share
        )
        if poor.share is None or rich.share is None:
            return None
        if poor.share >= rich.share * (0.5 if poor.labelled < FEWEST_ROWS else 0.01):
            return None
        return (
            f"Only {poor.labelled:,} of {poor.logged:,} {name} rows have a label, "
            f"against {rich.labelled:,} of {rich.logged:,} on the other side of the threshold"
        )

    def representative(self) -> Labelled:
        """Weighted to stand for all logged rows, if one side gets more labels than chance explains."""
        sides = self.coverage.unflagged, self.coverage.flagged
        spans = [share_interval(side.share or 0.0, side.logged) or (0.0, 1.0) for side in sides]
        if self.replay is None or max(spans)[0] <= min(spans)[1]:
            return self.scores
        flags = verdicts.flags(self.replay, self.replay.decide(self.scores.predicted))
        weights = np.array([side.logged / max(side.labelled, 1) for side in sides])[flags.astype(int)]
        return Labelled(self.scores.predicted, self.scores.actual, weights)


def join_feedback(connection: Connection, model: Model, tallies: Sequence[Tally]) -> JoinedFeedback | None:
    """The labelled rows among those that these tallies count, whose models must all answer like `model`."""
    if (logged := total(tallies, "logged").get("logged")) is None:
        return None
    query = _labelled(tallies)
    latest = query.order_by(feedback.c.predicted_at.desc()).limit(MOST_ROWS).subquery()
    # As three long texts: fetching row by row would contend with predictions for the interpreter.
    texts = select(*(func.aggregate_strings(column, ",").label(column.name) for column in latest.c))
    found = connection.execute(texts).one()
    actual, known = as_actual(model, labels := orjson.loads(f"[{found.label or ''}]"))
    if not known.any():
        return None
    replay, by_side = None, np.array([len(labels), 0])
    if model.classes:
        decided, repeats = prediction_log.as_verdicts(model.kind, found.verdict, len(labels)), None
        replay = Replay(model.kind, model.classes, 0.0, answered=decided[known])
        if len(labels) == MOST_ROWS:
            groups = query.with_only_columns(predictions.c.verdict, func.count()).group_by("verdict")
            kinds, repeats = zip(*connection.execute(groups), strict=True)
            decided = prediction_log.as_verdicts(model.kind, ",".join(kinds), len(kinds))
        by_side = np.bincount(verdicts.flags(replay, decided), repeats, 2)
    unflagged, flagged = (
        Coverage(logged=max(whole, part), labelled=part, share=share(part, max(whole, part)))
        for part, whole in zip(by_side.astype(int).tolist(), logged.tolist(), strict=True)
    )
    table = prediction_log.as_table(found.predicted, len(labels))[known]
    scores = Labelled(table if model.classes else table[:, 0], actual[known])
    return JoinedFeedback(scores, replay, Sides(flagged=flagged, unflagged=unflagged))


def report_feedback(joined: JoinedFeedback) -> FeedbackMetrics:
    metrics, intervals = measure(joined.scores, joined.replay), {}
    if isinstance(metrics, ClassMetrics) and joined.replay and joined.replay.kind == "logistic":
        table = np.array(metrics.confusion)
        for name, rows in (("precision", table[:, 1].sum()), ("recall", table[1].sum())):
            intervals[name] = share_interval(table[1, 1] / rows, rows) if rows else None
    gaps = [Notice("one_sided_feedback", f"{gap}, so these metrics mislead.")] if (gap := joined.gap) else []
    return FeedbackMetrics(**asdict(metrics), coverage=joined.coverage, intervals=intervals, warnings=gaps)


def _labelled(tallies: Sequence[Tally]) -> Select[str, str, str]:
    later = feedback.alias()
    next_for_id = (
        select(later.c.predicted_at)
        .where(later.c.deployment_id == feedback.c.deployment_id, later.c.id == feedback.c.id)
        .where(later.c.received_at > feedback.c.received_at)
        .order_by(later.c.received_at)
        .limit(1)
    )
    uncorrected = func.coalesce(next_for_id.scalar_subquery(), 0.0) != feedback.c.predicted_at
    # A time may lose its last bit on the way through the database's JSON parser.
    first, last = min(one.first_at for one in tallies) - 1e-6, max(one.last_at for one in tallies) + 1e-6
    served: BindParameter[list[int]] = bindparam(
        "revisions", sorted({one.revision for one in tallies}), literal_execute=True
    )
    return (
        select(predictions.c.predicted, predictions.c.verdict, feedback.c.label)
        .join_from(feedback, predictions, outcome_log.JOINED)
        .where(feedback.c.deployment_id == tallies[0].deployment_id, uncorrected)
        .where(feedback.c.predicted_at.between(first, last), predictions.c.revision.in_(served))
    )
