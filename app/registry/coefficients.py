"""A model's coefficients are listed for people to read, with what inference says of each."""

from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from app.registry.schemas import Coefficient
from models.arrays import Floats, Integers
from models.families.links import LINKS
from models.fitting.result import Inference
from models.model import Model

INTERCEPT = "(intercept)"
COEFFICIENT_BYTES = 2000
"""One coefficient takes this much memory as a document on its way to the database."""


def coefficients_by_output(
    model: Model,
    estimates: Floats | None = None,
    inference: Inference | None = None,
    standard_deviations: Floats | None = None,
    fixed_rows: Collection[int] = (),
    fixed_output: int | None = None,
) -> Iterator[list[Coefficient]]:
    """`estimates` are [1 + terms, outputs], with the intercept first. A fit's are more exact than a model's.

    The dense terms' `standard_deviations` are needed where the scaler does not hold them. The rows and the
    output that the fit held at zero are left out.
    """
    if estimates is None:
        estimates = _in_users_units(model)
    standardized = np.vstack([model.intercept, model.weights.T])
    if standard_deviations is not None:
        standardized[1 : 1 + len(standard_deviations)] *= standard_deviations[:, None]
    names = np.array([INTERCEPT, *model.encoder.names], object)
    kept = np.delete(np.arange(len(names)), list(fixed_rows))
    has_odds_ratios = bool(model.classes) and LINKS[model.link].gives_odds_ratios
    for at, output in enumerate(model.outputs):
        if at == fixed_output:
            continue
        inferred = _inferred(inference, kept, at) if inference else [repeat(None)] * 3
        odds = _odds_ratios(estimates[kept, at]) if has_odds_ratios else repeat(None)
        figures = estimates[kept, at].tolist(), standardized[kept, at].tolist(), *inferred, odds
        yield list(map(Coefficient, repeat(output), names[kept], *figures))


@np.errstate(over="ignore")
def _odds_ratios(estimates: Floats) -> list[float | None]:
    return _known(np.exp(estimates))


def _inferred(inference: Inference, rows: Integers, output: int) -> list[Iterable[Any]]:
    """The result lists the standard errors, the p-values and the confidence intervals."""
    arrays = inference.std_errors, inference.p_values, inference.lower, inference.upper
    errors, p_values, lower, upper = (_known(array[rows, output]) for array in arrays)
    return [errors, p_values, [None if None in ends else ends for ends in zip(lower, upper, strict=True)]]


def _known(figures: Floats) -> list[float | None]:
    return list(np.where(np.isfinite(figures), figures.astype(object), np.array(None)))


def _in_users_units(model: Model) -> Floats:
    intercept = np.array(model.intercept) - model.dense_coefficients @ np.array(model.scaler.mean)
    return np.vstack([intercept, model.dense_coefficients.T, model.weights.T[len(model.scaler.mean) :]])
