"""Standard errors, tests and goodness of fit for an unpenalised fit. A weight of k counts as k rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, ndtr, ndtri, stdtr, stdtrit

from models.arrays import Floats
from models.fitting.algebra.cholesky import Factor
from models.fitting.objective.problem import Problem, Split
from models.fitting.result import Inference


@dataclass(frozen=True)
class Evidence:
    information: Factor
    """Of the expected information, summed over the rows, for the free cells of θ."""
    loss: float
    """Also summed."""


def infer(problem: Problem, evidence: Sequence[Evidence], estimates: Floats) -> Inference:
    """`estimates` are [outputs, 1 + columns]."""
    errors = np.concatenate([_errors(problem, *each) for each in zip(problem.whole, evidence, strict=True)])
    deviance, rank = 2 * sum(each.loss for each in evidence), sum(each.information.rank for each in evidence)
    freedom = problem.moments.weight * len(evidence) - rank
    with np.errstate(divide="ignore", invalid="ignore"):
        if problem.spec.family == "squared":
            statistics = _regression_statistics(problem, np.float64(deviance), rank, freedom)
            errors *= statistics["residual_std_error"]
            p_values, reach = (
                2 * stdtr(freedom, -np.abs(estimates / errors)),
                stdtrit(freedom, 0.975) * errors,
            )
        else:
            null_deviance = 2 * sum(split.null_loss * split.weight for split in problem.whole)
            statistics = _likelihood(problem, -deviance / 2, rank) | {"null_deviance": null_deviance}
            p_values, reach = 2 * ndtr(-np.abs(estimates / errors)), ndtri(0.975) * errors
    statistics |= {"deviance": deviance, "df_residual": freedom}
    defined = {name: float(value) if math.isfinite(value) else None for name, value in statistics.items()}
    return Inference(errors.T, p_values.T, (estimates - reach).T, (estimates + reach).T, defined)


def _errors(problem: Problem, split: Split, evidence: Evidence) -> Floats:
    """At unit dispersion; NaN for a weight that is held fixed, or that the data cannot tell from others."""

    def as_theta(vectors: Floats) -> Floats:
        thetas = np.zeros((vectors.shape[1], *split.free.shape))
        thetas[:, split.free] = vectors.T
        return thetas

    frame = problem.frame
    errors = np.linalg.norm(frame.slopes(as_theta(evidence.information.inverse_root())), axis=0)
    null = as_theta(evidence.information.null_space())
    noise = np.full(len(frame.centre), 1e-6) / frame.spread
    noise[0] += 1e-12 * np.abs(frame.centre / frame.spread).sum()
    unknown = (np.abs(frame.slopes(null)) > noise).any(axis=0)
    return np.where(split.free & ~unknown, errors, np.nan)


def _likelihood(problem: Problem, log_likelihood: float, parameters: int) -> dict[str, float]:
    return {
        "log_likelihood": log_likelihood,
        "aic": 2 * parameters - 2 * log_likelihood,
        "bic": math.log(problem.moments.weight) * parameters - 2 * log_likelihood,
    }


def _regression_statistics(problem: Problem, squares: float, rank: int, freedom: float) -> dict[str, float]:
    """As in R's `lm`: R² is uncentred without an intercept, and the variance counts as a parameter."""
    moments, intercept = problem.moments, problem.spec.fit_intercept
    total = moments.weight * (moments.deviation[-1] ** 2 + (0.0 if intercept else moments.mean[-1] ** 2))
    variance = squares / freedom if freedom > 0 else math.nan
    f_statistic = np.maximum(total - squares, 0.0) / (rank - intercept) / variance
    log_likelihood = -moments.weight / 2 * (np.log(2 * np.pi * squares / moments.weight) + 1)
    return _likelihood(problem, log_likelihood, rank + 1) | {
        "null_deviance": total,
        "residual_std_error": math.sqrt(variance),
        "r2": 1 - squares / total,
        "adjusted_r2": 1 - variance * (moments.weight - intercept) / total,
        "f_statistic": f_statistic,
        "f_p_value": fdtrc(rank - intercept, freedom, f_statistic),
    }
