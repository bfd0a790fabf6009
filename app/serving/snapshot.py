"""A snapshot is all that one prediction needs, and never changes. Every protocol predicts through it."""

from dataclasses import dataclass
from typing import Any

from app.core.errors import Problem
from app.monitoring.prediction_log import Ids
from app.monitoring.stream import Stream
from app.serving.loaded import LoadedModel
from models.decisions.policies.base import Policy
from models.errors import Refusal
from models.features.reading import Read
from models.prediction import Prediction, predict
from models.scoring import Fault, Scorer

_FAULTS_SHOWN = 20


@dataclass(slots=True)
class Question:
    """A question is a request for predictions, whatever protocol it came in."""

    rows: int
    read: Read
    ids: Ids | None = None
    explain: bool = False
    details: Any = None
    """A protocol's parser leaves here whatever else its writer needs."""


@dataclass(frozen=True)
class Snapshot:
    name: str
    """This is the deployment's name, or a bare model's id."""
    model_id: str
    loaded: LoadedModel
    scorer: Scorer
    policy: Policy | None
    revision: int | None = None
    stream: Stream | None = None

    def predict(self, question: Question) -> Prediction:
        try:
            reading = question.read(self.scorer.reader)
        except Refusal:
            if self.stream:
                self.stream.refuse()
            raise
        prediction = predict(self.scorer, self.policy, reading)
        if prediction.refused:
            if self.stream:
                self.stream.refuse(prediction.refused)
            raise _refusal(prediction.refused)
        if self.stream:
            self.stream.record(prediction, question.ids, question.read)
        return prediction


def _refusal(faults: list[Fault]) -> Problem:
    faults = sorted(faults, key=lambda fault: fault.rows[0])[:_FAULTS_SHOWN]
    errors = [
        {"row": (row := int(fault.rows[0])), "input": fault.input.name, "detail": fault.describe(row)}
        for fault in faults
    ]
    detail = " ".join(f"Row {error['row']}: {error['detail']}" for error in errors[:3])
    return Problem(422, faults[0].code, detail, errors=errors)
