"""Rows are scored and decided once, here, for requests, shadows and batches alike."""

from dataclasses import dataclass

from models.arrays import Floats
from models.decisions.policies.base import Policy, Verdicts
from models.features.reading import Reading
from models.scoring import Fault, Scorer


@dataclass(slots=True)
class Prediction:
    """The values of a refused row are placeholders, not answers."""

    reading: Reading
    predicted: Floats
    """A classifier gives [rows, classes] probabilities, and a regression [rows] predictions."""
    verdicts: Verdicts | None
    """A regression has none."""
    refused: list[Fault]
    tolerated: list[Fault]


def predict(scorer: Scorer, policy: Policy | None, reading: Reading) -> Prediction:
    scores, refused, tolerated = scorer.score(reading)
    predicted = scorer.model.predict(scores)
    verdicts = policy.decide(predicted) if policy else None
    return Prediction(reading, predicted, verdicts, refused, tolerated)
