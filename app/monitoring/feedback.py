"""Feedback shows how good live predictions were. Coverage says what share of them have a label."""

import math
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import orjson
from sqlalchemy import BindParameter, Connection, bindparam, exists, func, select

from app.core.errors import invalid, unavailable
from app.core.tables import feedback, predictions
from app.monitoring import feedback_sums, outcome_log
from app.monitoring.feedback_sums import FeedbackSums
from app.monitoring.history import share
from app.monitoring.labels import LabelledRows, read_rows
from app.monitoring.schemas import Coverage, FeedbackMetrics, Sides, Window
from app.monitoring.tally import Tally
from app.registry.signature import Signature
from models.arrays import Integers
from models.decisions.policies.binary import BinaryPolicy
from models.decisions.rules import FEWEST_ROWS
from models.errors import Notice
from models.evaluation.intervals import share_interval
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import ClassMetrics, Metrics, measure

RULE_ROWS = 200_000
"""A rule chooses on so many of the latest labelled rows. Coverage counts them all."""
EXACT_ROWS = 20_000
"""A report on fewer labelled rows than this reads them, so its ROC AUC and average precision are exact."""
_RULE_NUMBERS = 2_000_000
_EXACT_NUMBERS = 200_000
"""With over ten classes, fewer rows are read than the above, so that they hold no more probabilities."""

_POOR = 0.01
_POOR_IF_FEW = 0.5
"""A side is too poorly covered below this share of the other's coverage: the second, if it has few labels."""

_BEING_COUNTED = "Some labels have yet to be counted, as after an upgrade."


def report_feedback(
    connection: Connection, model: Signature, tallies: Sequence[Tally], window: Window
) -> FeedbackMetrics | None:
    """The metrics are of the labelled rows that these tallies count, whose models answer like `model`."""
    if not _logged(tallies).any():
        return None
    policy = model.default_policy
    warnings = []
    metrics: Metrics
    exact_rows = min(EXACT_ROWS, _EXACT_NUMBERS // max(len(model.classes), 1))
    sums = _sums(connection, tallies, window)
    rows = (
        None if sums and sums.by_side.sum() >= exact_rows else _latest(connection, model, tallies, exact_rows)
    )
    if rows and len(rows.scores.actual):
        by_side = rows.by_side
        metrics = measure(rows.scores, policy, rows.verdicts)
    elif sums and sums.metrics.rows:
        by_side = sums.by_side
        metrics = sums.metrics.metrics(policy) if policy else sums.metrics.metrics()
    else:
        return None
    if by_side.sum() >= exact_rows and feedback_sums.is_behind(connection, tallies[0].deployment_id):
        warnings.append(Notice("feedback_being_counted", f"{_BEING_COUNTED} These figures lack them."))
    coverage = _coverage(by_side, tallies)
    if gap := _gap(coverage):
        warnings.append(Notice("one_sided_feedback", f"{gap}, so these metrics mislead."))
    intervals = {}
    if isinstance(metrics, ClassMetrics) and isinstance(policy, BinaryPolicy):
        table = np.array(metrics.confusion)
        for name, whole in (("precision", table[:, 1].sum()), ("recall", table[1].sum())):
            intervals[name] = share_interval(table[1, 1] / whole, whole) if whole else None
    return FeedbackMetrics(**asdict(metrics), coverage=coverage, intervals=intervals, warnings=warnings)


def rows_for_rule(
    connection: Connection,
    model: Signature,
    tallies: Sequence[Tally],
    otherwise: str = 'choose "on" an evaluation job',
) -> Labelled | None:
    """A rule gets the latest labelled rows, weighted if one side of the threshold gets more labels.

    `otherwise` is the advice that ends the refusal of one-sided feedback.
    """
    most = min(RULE_ROWS, _RULE_NUMBERS // len(model.classes))
    rows = _latest(connection, model, tallies, most) if _logged(tallies).any() else None
    if rows is None or rows.verdicts is None or not len(rows.verdicts):
        return None
    by_side = rows.by_side
    if by_side.sum() == most:
        sums = _sums(connection, tallies, Window())
        if sums is None or (sums.by_side < by_side).any():
            raise unavailable("feedback_being_counted", f"{_BEING_COUNTED} Try again in a minute.")
        by_side = sums.by_side
    coverage = _coverage(by_side, tallies)
    if gap := _gap(coverage):
        raise invalid(
            "one_sided_feedback",
            f"{gap}. Feedback cannot show what happens there. Get outcomes for a random sample of "
            f"those rows, or {otherwise}.",
        )
    sides = coverage.unflagged, coverage.flagged
    spans = [share_interval(side.share or 0.0, side.logged) or (0.0, 1.0) for side in sides]
    if max(spans)[0] <= min(spans)[1]:  # Chance explains the difference in coverage.
        return rows.scores
    weights = np.array([side.logged / max(side.labelled, 1) for side in sides])
    assert model.default_policy
    flags = model.default_policy.flags(rows.verdicts)
    return Labelled(rows.scores.predicted, rows.scores.actual, weights[flags.astype(int)])


def _logged(tallies: Sequence[Tally]) -> Integers:
    return sum((tally.counts.logged for tally in tallies), np.zeros(2, int))


def _coverage(by_side: Integers, tallies: Sequence[Tally]) -> Sides:
    logged = np.maximum(_logged(tallies), by_side)
    unflagged, flagged = (
        Coverage(logged=whole, labelled=part, share=share(part, whole))
        for part, whole in zip(by_side.tolist(), logged.tolist(), strict=True)
    )
    return Sides(flagged=flagged, unflagged=unflagged)


def _gap(coverage: Sides) -> str | None:
    """The result is a sentence if one side of the threshold has hardly any labels, while the other has."""
    sides = [("flagged", coverage.flagged), ("unflagged", coverage.unflagged)]
    (name, poor), (_, rich) = sorted(sides, key=lambda side: 1.0 if side[1].share is None else side[1].share)
    if poor.share is None or rich.share is None:
        return None
    if poor.share >= rich.share * (_POOR_IF_FEW if poor.labelled < FEWEST_ROWS else _POOR):
        return None
    return (
        f"Only {poor.labelled:,} of {poor.logged:,} {name} rows have a label, "
        f"against {rich.labelled:,} of {rich.logged:,} on the other side of the threshold"
    )


def _extent(tallies: Sequence[Tally]) -> tuple[float, float]:
    """The extent is a little wider than the tallies, as the database's parser may round a time."""
    return min(one.first_at for one in tallies) - 1e-6, max(one.last_at for one in tallies) + 1e-6


def _sums(connection: Connection, tallies: Sequence[Tally], window: Window) -> FeedbackSums | None:
    """A tally may reach a moment into a period that lies outside the window, and must not bring that in."""
    first, last = _extent(tallies)
    if window.since:
        first = max(first, window.since.timestamp())
    if window.until:
        last = min(last, math.nextafter(window.until.timestamp(), 0))
    served = {tally.revision for tally in tallies}
    return feedback_sums.total(connection, tallies[0].deployment_id, served, first, last)


def _latest(
    connection: Connection, model: Signature, tallies: Sequence[Tally], most: int
) -> LabelledRows | None:
    later = feedback.alias()
    same = (later.c[name] == feedback.c[name] for name in ("deployment_id", "predicted_at", "id"))
    uncorrected = ~exists().where(*same, later.c.received_at > feedback.c.received_at)
    served: BindParameter[list[int]] = bindparam(
        "revisions", sorted({one.revision for one in tallies}), literal_execute=True
    )
    latest = (
        select(predictions.c.predicted, predictions.c.verdict, feedback.c.label)
        .join_from(feedback, predictions, outcome_log.JOINED)
        .where(feedback.c.deployment_id == tallies[0].deployment_id, uncorrected)
        .where(feedback.c.predicted_at.between(*_extent(tallies)), predictions.c.revision.in_(served))
        .order_by(feedback.c.predicted_at.desc())
        .limit(most)
        .subquery()
    )
    # Three long texts are fetched and parsed many times faster than their rows.
    texts = select(*(func.aggregate_strings(column, ",") for column in latest.c))
    predicted, decided, labels = list(connection.execute(texts).one())
    return (
        read_rows(model.default_policy, predicted, decided, orjson.loads(f"[{labels}]")) if labels else None
    )
