"""The multinomial family has a score for each class, and the softmax for its inverse link."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.families.base import SMALLEST_SHARE, Derivatives, Family


@dataclass(frozen=True)
class Multinomial(Family):
    class_count: int

    coupled_outputs = True

    @property
    def classes(self) -> int:
        return self.class_count

    @property
    def outputs(self) -> int:
        return self.class_count

    @property
    def curvature_bound(self) -> float:
        return 0.5

    def predict(self, scores: Floats) -> Floats:
        return softmax(scores)

    def derivatives(self, scores: Floats, target: Floats) -> Derivatives:
        fits, classes, rows = scores.shape
        # These are the flat indices of each row's true class.
        true = (np.arange(fits)[:, None] * classes + target.astype(np.intp)) * rows + np.arange(rows)
        odds = scores - scores.max(axis=1, keepdims=True)
        true_score = odds.take(true)
        np.exp(odds, out=odds)
        # Summing the other classes apart keeps the digits of a loss near 0.
        true_odds = odds.take(true)
        odds.put(true, 0.0)
        other_odds = odds.sum(axis=1)
        odds.put(true, true_odds)
        normaliser = 1 / (other_odds + true_odds)
        probabilities = np.multiply(odds, normaliser[:, None], out=odds)

        loss = np.log1p(other_odds + (true_odds - 1)) - true_score
        gradient = probabilities.copy()
        gradient.put(true, -other_odds * normaliser)
        hessian = 1 - probabilities
        hessian *= probabilities
        return Derivatives(loss, gradient, hessian, coupling=probabilities)

    def null_scores(self, mean: Floats) -> Floats:
        return np.log(np.maximum(mean, SMALLEST_SHARE))


def softmax(scores: Floats) -> Floats:
    """The softmax turns [rows, classes] scores into probabilities."""
    halves = scores * 0.5  # Two finite scores may differ by more than a float holds; their halves cannot.
    odds: Floats = np.exp(halves - halves.max(axis=1, keepdims=True))
    odds *= odds
    odds /= odds.sum(axis=1, keepdims=True)
    return odds
