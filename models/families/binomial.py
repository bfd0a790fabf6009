"""The binomial family has two classes and one score, which is that of the positive class."""

from dataclasses import dataclass

import numpy as np

from models.arrays import Floats
from models.families.base import SMALLEST_SHARE, Derivatives, Family
from models.families.links import DEFAULT_LINK, LINKS, Link


@dataclass(frozen=True)
class Binomial(Family):
    link: Link = LINKS[DEFAULT_LINK]

    @property
    def classes(self) -> int:
        return 2

    @property
    def curvature_bound(self) -> float:
        return self.link.curvature_bound

    def predict(self, scores: Floats) -> Floats:
        return self.link.both_probabilities(scores)

    def derivatives(self, scores: Floats, target: Floats) -> Derivatives:
        loss, gradient, hessian = self.link.log_loss(scores, target[:, None] > 0)
        return Derivatives(loss[:, 0], gradient, hessian)

    def information(self, scores: Floats, target: Floats) -> Derivatives:
        # The information p′² / (p(1 - p)) is minus the product of the two classes' gradients.
        expected = -self.link.positive_loss(scores)[1] * self.link.negative_loss(scores)[1]
        return self.derivatives(scores, target)._replace(hessian=expected)

    def null_scores(self, mean: Floats) -> Floats:
        return self.link.score(np.clip(mean[1:], SMALLEST_SHARE, 1 - SMALLEST_SHARE))
