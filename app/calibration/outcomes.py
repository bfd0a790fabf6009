"""A calibration's rows come from a labelled dataset, or from a deployment's feedback."""

from dataclasses import fields

import numpy as np

from app.calibration.line import ScoredRows, with_one_score
from app.calibration.planning import FeedbackPlan
from app.core.errors import invalid
from app.jobs.task import Task
from app.monitoring import history
from app.monitoring.feedback import rows_for_rule
from app.registry import store as registry
from app.training.planning.evaluation import EvaluationPlan
from app.training.results.scoring import RowScorer
from app.training.rows.blocks import threads
from models.arrays import Floats
from models.errors import Notice
from models.evaluation.labelled import Labelled
from models.families.links import LINKS
from models.model import Model

_MIRRORED_LINKS = {"cloglog": "gompertz", "gompertz": "cloglog"}
"""A link's mirror image gives the other class's probability at minus the score. The rest are their own."""


class _WithoutLink(Model):
    """This model predicts its scores, which an overconfident model's probabilities of 0 and 1 would lose."""

    def predict(self, scores: Floats) -> Floats:
        return scores


def from_dataset(task: Task, plan: EvaluationPlan) -> tuple[ScoredRows, list[Notice]]:
    model = with_one_score(plan.model)
    unlinked = _WithoutLink(**{field.name: getattr(model, field.name) for field in fields(model)})
    with threads() as workers:
        scorer = RowScorer(unlinked, task.settings, workers, "row", task.progress)
        _, found, notices = scorer.score_dataset(plan.dataset, plan.targets, plan.weight)
    return _scored_rows(found.predicted[:, 0], found), notices


def from_feedback(task: Task, plan: FeedbackPlan, model_id: str) -> ScoredRows:
    """The rows and their weights are those on which a rule would choose a threshold."""
    with task.database.read() as connection:
        model = registry.signature(connection, model_id)
        tallies = history.of_model(connection, plan.deployment_id, model_id)
        found = rows_for_rule(connection, model, tallies, otherwise="calibrate on a `dataset`")
    if found is None:
        raise invalid(
            "too_few_rows",
            f"No prediction that {model_id} made in this deployment has feedback yet. "
            "Send ids with predictions and then their outcomes, or calibrate on a `dataset`.",
        )
    return _scored_rows(_scores_of(found.predicted, model.link), found)


@np.errstate(divide="ignore")  # The larger probability may be 1, and its score is not used.
def _scores_of(probabilities: Floats, link: str) -> Floats:
    """The log has only [rows, 2] probabilities. The smaller of each pair has kept the score's digits."""
    negative, positive = np.maximum(probabilities, np.finfo(float).tiny).T
    mirrored = LINKS[_MIRRORED_LINKS.get(link, link)]
    return np.where(positive < negative, LINKS[link].score(positive), -mirrored.score(negative))


def _scored_rows(scores: Floats, found: Labelled) -> ScoredRows:
    weights = np.ones(len(scores)) if found.weights is None else found.weights
    return ScoredRows(scores, found.actual.astype(np.int8), weights).take(np.flatnonzero(weights))
