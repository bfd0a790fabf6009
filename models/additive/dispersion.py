"""The dispersion says how noisy the outcomes are. A log-likelihood is the summed loss over the dispersion."""

import numpy as np

from models.fitting.problem import FitProblem, Subproblem

_LEAST_SHARE = 1e-10
_LEAST_SEPARABLE_SHARE = 1e-3
"""An exact fit is taken to leave this share of the null model's dispersion. Counts of 0 need more."""
_LEAST_RESIDUAL_SHARE = 0.05
"""However many degrees of freedom a fit seems to use, this share of the rows is taken to be left."""


def of_classes(problem: FitProblem, subproblem: Subproblem) -> float:
    """Classes have a dispersion of 1, unless class weights repeat some rows, which tells nothing new.

    A weight of c multiplies a row's curvature by c, and the variance of its gradient by c².
    """
    if problem.class_weights is None:
        return 1.0
    class_weights = problem.class_weights[subproblem.label]
    return float(
        np.average(class_weights, weights=problem.moments.class_totals[subproblem.label] * class_weights)
    )


def of_numbers(problem: FitProblem, in_sample: float, fitted_share: float) -> float:
    """The residuals' dispersion is too small, as the fit has used up a share of their degrees of freedom."""
    family = problem.spec.family
    mean = problem.moments.mean[-1:]
    typical_target = mean + problem.moments.deviation[-1]
    null = family.information(family.null_scores(mean)[None, None], typical_target[None])
    null_dispersion = float((null.gradient**2 / null.hessian).item()) or 1.0
    least = null_dispersion * (_LEAST_SEPARABLE_SHARE if family.separable else _LEAST_SHARE)
    return max(in_sample / max(1 - fitted_share, _LEAST_RESIDUAL_SHARE), least)
