"""A change is worked out from evidence: its models' signatures, and for some rules their scores."""

from functools import cache, lru_cache, partial
from pathlib import Path

import numpy as np
from sqlalchemy import Connection

from app.core import files
from app.core.errors import Problem, invalid
from app.core.settings import MiB, Settings
from app.jobs import queue
from app.monitoring import history
from app.monitoring.feedback import rows_for_rule
from app.monitoring.sample import recent_sample
from app.registry import scores
from app.registry import store as registry
from models.decisions.effects import SweptScores
from models.evaluation.labelled import Labelled

_MOST_BYTES_REMEMBERED = 48 * MiB
"""Of one file of scores: two million rows of two classes. A larger one is read each time."""
_FILES_REMEMBERED = 4


class ScoresNeeded(Exception):
    """The change has a rule that chooses on rows, which a serving worker does not read."""


class Evidence:
    """The database gives the models' signatures at little cost, and most changes need no more."""

    def __init__(self, connection: Connection) -> None:
        self.model = cache(partial(registry.signature, connection))

    def to_choose_on(self, model_id: str, on: str | None, *, needs_outcomes: bool) -> SweptScores:
        raise ScoresNeeded


class ScoreEvidence(Evidence):
    """This evidence also has the rows that a rule may choose on, and the test rows, which it may not."""

    def __init__(self, connection: Connection, settings: Settings, deployment_id: str) -> None:
        super().__init__(connection)
        self._connection = connection
        self._deployment_id = deployment_id
        self._stored = cache(partial(_stored, settings))
        self._live: dict[tuple[str, str], SweptScores] = {}
        self.traffic = partial(recent_sample, connection, deployment_id)

    def test(self, model_id: str) -> SweptScores | None:
        """A model that had no test rows gives None."""
        swept_scores = self._stored(model_id, "test")
        headline = None if swept_scores else registry.summary(self._connection, model_id).score
        if headline and headline.on == "test":
            detail = f"The test scores of {model_id} are missing from the data directory."
            raise invalid("missing_scores", detail)
        return swept_scores

    def to_choose_on(self, model_id: str, on: str | None, *, needs_outcomes: bool) -> SweptScores:
        """By default a rule gets out-of-fold scores, or the final model's if it needs no outcomes."""
        if on is None:
            return self._training(model_id, "cv" if needs_outcomes else "train")
        if on not in ("feedback", "traffic"):
            return self._evaluation(model_id, on)
        if (model_id, on) not in self._live:
            self._live[model_id, on] = (self._feedback if on == "feedback" else self._traffic)(model_id)
        return self._live[model_id, on]

    def _training(self, model_id: str, part: scores.Part) -> SweptScores:
        if swept_scores := self._stored(model_id, part):
            return swept_scores
        raise invalid(
            "no_scores",
            f"{model_id} has no scores to choose on, as it was imported or trained with no folds. "
            "Evaluate it on labelled rows and give that job's id as the rule's \"on\", "
            'use "costs", or set a threshold.',
        )

    def _evaluation(self, model_id: str, job_id: str) -> SweptScores:
        try:
            job = queue.get(self._connection, job_id)
        except Problem:
            detail = f'"on" is {job_id!r}. It takes "feedback", "traffic" or the id of an evaluation job.'
            raise invalid("no_scores", detail) from None
        swept_scores = self._stored(job.id, "evaluation") if job.finished else None
        if job.status != "succeeded" or swept_scores is None:
            detail = (
                f'"on" takes an evaluation that has succeeded. {job.id} is a {job.type} job: {job.status}.'
            )
            raise invalid("no_scores", detail)
        if job.model != model_id:
            raise invalid(
                "no_scores",
                f"{job.id} scored {job.model}, and a threshold belongs to its own model's scores. "
                f'Evaluate {model_id}, and send the rule with that job as "on".',
            )
        return swept_scores

    def _feedback(self, model_id: str) -> SweptScores:
        tallies = history.of_model(self._connection, self._deployment_id, model_id)
        rows = rows_for_rule(self._connection, self.model(model_id), tallies)
        if rows is None:
            raise invalid(
                "too_few_rows",
                f"No prediction of {model_id} has feedback yet. Send ids with predictions and then their "
                'outcomes, or send the rule without "on".',
            )
        return SweptScores(rows)

    def _traffic(self, model_id: str) -> SweptScores:
        sample = self.traffic([model_id])
        if sample is None:
            raise invalid(
                "too_few_rows",
                f"{model_id} has scored no traffic here in the last day. Let it serve or shadow first, "
                'or send the rule without "on".',
            )
        predicted = sample.predicted[model_id]
        policy = self.model(model_id).default_policy
        no_outcomes = np.zeros(predicted.shape if policy and policy.per_label else len(predicted))
        return SweptScores(Labelled(predicted, no_outcomes, sample.weights))


def _stored(settings: Settings, owner_id: str, part: scores.Part) -> SweptScores | None:
    folder = files.folder(settings, "jobs" if part == "evaluation" else "models", owner_id)
    size = scores.size(folder, part)
    return _remembered(folder, part, size) if 0 < size <= _MOST_BYTES_REMEMBERED else _load(folder, part)


def _load(folder: Path, part: scores.Part) -> SweptScores | None:
    found = scores.load(folder, part)
    return SweptScores(found) if found else None


@lru_cache(_FILES_REMEMBERED)
def _remembered(folder: Path, part: scores.Part, size: int) -> SweptScores | None:
    """A slider asks about the same files many times a second. One that has changed its size is read again."""
    return _load(folder, part)
