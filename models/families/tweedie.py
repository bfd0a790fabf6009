"""A Tweedie family has a log link, and a variance that grows as a power of the mean.

The power 1 is the Poisson family and 2 the Gamma. Between them, a target is 0 or a positive amount.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from models.arrays import Floats
from models.families.base import SMALLEST_SHARE, Derivatives, Family, FitTotals, information_criteria

DEFAULT_POWER = 1.5
POWERS = (1.0, 3.0)
"""No distribution has a power just under 1, and 3 is the inverse Gaussian, the last one in common use."""


@dataclass(frozen=True)
class Tweedie(Family):
    power: float

    reported_loss_factor = 2.0  # Users know the mean deviance, not half of it.
    largest_score = 340.0  # The square of such a mean is still finite.

    @property
    def takes_zero(self) -> bool:
        return self.power < 2

    @property
    def separable(self) -> bool:
        """Rows whose targets are all 0 are best fitted by a score of minus infinity."""
        return self.takes_zero

    def can_have(self, target: float) -> bool:
        return target > 0 or (target == 0 and self.takes_zero)

    def predict(self, scores: Floats) -> Floats:
        return np.exp(scores[:, 0])

    @np.errstate(all="ignore")  # A target that the family cannot have gives NaN or infinity.
    def unit_deviance(self, target: Floats, mean: Floats) -> Floats:
        p = self.power
        if p == 1:
            half = xlogy(target, target / np.maximum(mean, np.finfo(float).tiny)) - target + mean
        elif p == 2:
            half = np.log(mean / target) + target / mean - 1
        else:
            saturated = target ** (2 - p) / ((1 - p) * (2 - p))
            half = saturated - target * mean ** (1 - p) / (1 - p) + mean ** (2 - p) / (2 - p)
        return np.asarray(2 * np.maximum(half, 0.0))

    def best_rate(self, target: Floats, exposures: Floats, weights: Floats | None) -> float:
        """This rate has the least deviance of all that are the same in every row."""
        precisions = exposures ** (2 - self.power) * (1.0 if weights is None else weights)
        return float(np.average(target / exposures, weights=precisions))

    def derivatives(self, scores: Floats, target: Floats) -> Derivatives:
        mean = np.exp(np.clip(scores, -self.largest_score, self.largest_score))
        expected = mean ** (2 - self.power)
        observed = target[:, None] * expected / mean
        hessian = expected
        if self.power <= 2:  # Beyond 2 the second derivative may be negative, so its expectation serves.
            hessian = (2 - self.power) * expected + (self.power - 1) * observed
        return Derivatives(self.unit_deviance(target, mean[:, 0]) / 2, expected - observed, hessian)

    def information(self, scores: Floats, target: Floats) -> Derivatives:
        return self.derivatives(scores, target)._replace(hessian=np.exp((2 - self.power) * scores))

    def null_scores(self, mean: Floats) -> Floats:
        return np.log(np.where(mean > 0, mean, SMALLEST_SHARE))

    def row_statistics(self, scores: Floats, target: Floats) -> dict[str, Floats]:
        mean = np.exp(scores[:, 0])
        statistics = super().row_statistics(scores, target)
        statistics["pearson"] = (target - mean) ** 2 / mean**self.power
        if self.power == 1:
            statistics["log_likelihood"] = xlogy(target, mean) - mean - gammaln(target + 1)
        return statistics

    def dispersion(self, totals: FitTotals) -> float:
        """A Poisson count's variance is its mean. Any other power has Pearson's estimate."""
        if self.power == 1:
            return 1.0
        return totals.sums["pearson"] / totals.residual_df if totals.residual_df > 0 else math.nan

    def statistics(self, totals: FitTotals) -> dict[str, float]:
        """Only the Poisson likelihood is given, as the others depend on how the dispersion is estimated."""
        statistics = {"dispersion": self.dispersion(totals), "pearson_chi2": totals.sums["pearson"]}
        if self.power == 1:
            statistics |= information_criteria(totals.sums["log_likelihood"], totals.rank, totals.rows)
        return statistics
