"""A model's weights as people read them."""

from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from app.registry.schemas import Coefficient
from models.arrays import Floats, Integers
from models.fitting.result import Inference
from models.model import Model

INTERCEPT = "(intercept)"
COEFFICIENT_BYTES = 2000
"""What one coefficient costs as a document on its way to the database."""


def coefficients_by_output(
    model: Model,
    estimates: Floats | None = None,
    inference: Inference | None = None,
    spreads: Floats | None = None,
    fixed_rows: Collection[int] = (),
    fixed_output: int | None = None,
) -> Iterator[list[Coefficient]]:
    """`estimates` are [1 + terms, outputs], intercept first; a solver's keep more digits than a model.

    `spreads` are the dense terms' standard deviations, where the scaler does not hold them. Rows and an
    output that the fit held at zero are left out.
    """
    if estimates is None:
        estimates = _in_users_units(model)
    standardized = np.vstack([model.intercept, model.weights.T])
    if spreads is not None:
        standardized[1 : 1 + len(spreads)] *= spreads[:, None]
    names = np.array([INTERCEPT, *model.encoder.names], object)
    kept = np.delete(np.arange(len(names)), list(fixed_rows))
    for at, output in enumerate(model.outputs):
        if at == fixed_output:
            continue
        inferred = _inferred(inference, kept, at) if inference else [repeat(None)] * 3
        with np.errstate(over="ignore"):
            odds = (
                _known(np.exp(estimates[kept, at]))
                if model.classes and model.link == "logit"
                else repeat(None)
            )
        figures = estimates[kept, at].tolist(), standardized[kept, at].tolist(), *inferred, odds
        yield list(map(Coefficient, repeat(output), names[kept], *figures))


def _inferred(inference: Inference, rows: Integers, output: int) -> list[Iterable[Any]]:
    """Standard errors, p-values and intervals."""
    arrays = inference.std_errors, inference.p_values, inference.lower, inference.upper
    errors, p_values, lower, upper = (_known(array[rows, output]) for array in arrays)
    return [errors, p_values, [None if None in ends else ends for ends in zip(lower, upper, strict=True)]]


def _known(figures: Floats) -> list[float | None]:
    return list(np.where(np.isfinite(figures), figures.astype(object), np.array(None)))


def _in_users_units(model: Model) -> Floats:
    intercept = np.array(model.intercept) - model.slopes @ np.array(model.scaler.mean)
    return np.vstack([intercept, model.slopes.T, model.weights.T[len(model.scaler.mean) :]])
