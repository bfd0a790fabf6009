"""The Gaussian family is least squares."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from models.arrays import Floats
from models.families.base import Derivatives, Family, FitTotals, information_criteria


@dataclass(frozen=True)
class Gaussian(Family):
    constant_hessian = True
    has_t_tests = True
    reported_loss_factor = 2.0  # Users know the mean squared error, not half of it.

    def predict(self, scores: Floats) -> Floats:
        return scores[:, 0]

    def derivatives(self, scores: Floats, target: Floats) -> Derivatives:
        residuals = scores - target[:, None]
        return Derivatives(0.5 * residuals[:, 0] ** 2, residuals, np.ones_like(scores))

    def null_scores(self, mean: Floats) -> Floats:
        return mean

    def dispersion(self, totals: FitTotals) -> float:
        return totals.sums["deviance"] / totals.residual_df if totals.residual_df > 0 else math.nan

    @np.errstate(divide="ignore", invalid="ignore")  # A perfect fit leaves some of these undefined.
    def statistics(self, totals: FitTotals) -> dict[str, float]:
        """As in R's `lm`, R² is uncentred without an intercept, and the variance counts as a parameter."""
        residual_squares = np.float64(totals.sums["deviance"])
        total_squares = np.float64(totals.null_deviance)
        variance = self.dispersion(totals)
        model_df = totals.rank - totals.has_intercept
        f_statistic = np.maximum(total_squares - residual_squares, 0.0) / model_df / variance
        log_likelihood = -totals.rows / 2 * (np.log(2 * np.pi * residual_squares / totals.rows) + 1)
        return information_criteria(log_likelihood, totals.rank + 1, totals.rows) | {
            "residual_std_error": math.sqrt(variance),
            "r2": 1 - residual_squares / total_squares,
            "adjusted_r2": 1 - variance * (totals.rows - totals.has_intercept) / total_squares,
            "f_statistic": f_statistic,
            "f_p_value": fdtrc(model_df, totals.residual_df, f_statistic),
        }
