"""An unpenalised fit has standard errors, tests and summary statistics. A weight of k counts as k rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from models.arrays import Floats
from models.families.base import FitTotals
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.result import Inference
from models.fitting.solvers.cholesky import PivotedCholesky

_UPPER_QUANTILE = 0.975  # The intervals cover 95%.
_NULL_SPACE_NOISE = 1e-6  # A smaller entry in a null vector is rounding, and does not alias its column.
_CENTRE_NOISE = 1e-12  # The intercept's entry also has this much rounding for each spread of offset.


@dataclass(frozen=True)
class Information:
    """Inference needs these sums over the rows, taken at one label's optimum."""

    factor: PivotedCholesky
    """This factors the Fisher information of the free entries of θ, at unit dispersion."""
    sums: Mapping[str, float]
    """These are the sums of the family's `row_statistics`."""
    null_deviance: float


def infer(problem: FitProblem, labels: Sequence[Information], estimates: Floats) -> Inference:
    """`estimates` are [outputs, width], in the user's units."""
    family = problem.spec.family
    rank = sum(label.factor.rank for label in labels)
    totals = FitTotals(
        sums={name: sum(label.sums[name] for label in labels) for name in labels[0].sums},
        null_deviance=sum(label.null_deviance for label in labels),
        rows=problem.moments.weight,
        rank=rank,
        residual_df=max(problem.moments.weight * len(labels) - rank, 0.0),
        has_intercept=problem.spec.fit_intercept,
    )
    pairs = zip(problem.full_fits, labels, strict=True)
    errors = np.concatenate([_unit_errors(problem, subproblem, label.factor) for subproblem, label in pairs])
    errors *= math.sqrt(family.dispersion(totals))
    with np.errstate(divide="ignore", invalid="ignore"):
        lower_tail = -np.abs(estimates / errors)
    if family.has_t_tests:
        p_values = 2 * stdtr(totals.residual_df, lower_tail)
        margins = stdtrit(totals.residual_df, _UPPER_QUANTILE) * errors
    else:
        p_values = 2 * ndtr(lower_tail)
        margins = ndtri(_UPPER_QUANTILE) * errors
    statistics = family.statistics(totals) | {
        "null_deviance": totals.null_deviance,
        "deviance": totals.sums["deviance"],
        "df_residual": totals.residual_df,
    }
    defined = {name: float(value) if math.isfinite(value) else None for name, value in statistics.items()}
    return Inference(errors.T, p_values.T, (estimates - margins).T, (estimates + margins).T, defined)


def _unit_errors(problem: FitProblem, subproblem: Subproblem, factor: PivotedCholesky) -> Floats:
    """These standard errors are at unit dispersion, and NaN for a weight that is fixed or aliased."""
    standard = problem.standardisation
    errors = np.linalg.norm(standard.in_user_units(subproblem.as_thetas(factor.inverse_root().T)), axis=0)
    null_space = standard.in_user_units(subproblem.as_thetas(factor.null_space().T))
    noise = _NULL_SPACE_NOISE / standard.spread
    noise[0] += _CENTRE_NOISE * np.abs(standard.centre / standard.spread).sum()
    aliased = (np.abs(null_space) > noise).any(axis=0)
    return np.where(subproblem.free & ~aliased, errors, np.nan)
