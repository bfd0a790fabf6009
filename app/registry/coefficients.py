"""A model's weights as people read them."""

import math
from collections.abc import Collection

import numpy as np

from app.registry.schemas import Coefficient
from models.arrays import Floats
from models.fitting.result import Inference
from models.model import Model

INTERCEPT = "(intercept)"
COEFFICIENT_BYTES = 2000
"""What one coefficient costs as a document on its way to the database."""


def coefficients(
    model: Model,
    estimates: Floats | None = None,
    inference: Inference | None = None,
    spreads: Floats | None = None,
    fixed_rows: Collection[int] = (),
    fixed_output: int | None = None,
) -> list[Coefficient]:
    """`estimates` are [1 + terms, outputs], intercept first; a solver's keep more digits than a model.

    `spreads` are the dense terms' standard deviations, where the scaler does not hold them. Rows and an
    output that the fit held at zero are left out.
    """
    if estimates is None:
        estimates = _in_users_units(model)
    standardized = np.vstack([model.intercept, np.array(model.weights).T])
    if spreads is not None:
        standardized[1 : 1 + len(spreads)] *= spreads[:, None]
    unknown = np.full(estimates.shape, np.nan)
    with np.errstate(over="ignore"):
        odds = np.exp(estimates) if model.classes and model.link == "logit" else unknown
    inferred = (
        [inference.std_errors, inference.p_values, inference.lower, inference.upper]
        if inference
        else [unknown] * 4
    )
    table = np.array([estimates, standardized, odds, *inferred])
    terms = [INTERCEPT, *map(model.encoder.spell, model.encoder.terms)]
    return [
        _coefficient(output, terms[row], figures)
        for at, (output, rows) in enumerate(zip(model.outputs, table.T.tolist(), strict=True))
        for row, figures in enumerate(rows)
        if at != fixed_output and row not in fixed_rows
    ]


def _coefficient(output: str | float | None, term: str, figures: list[float]) -> Coefficient:
    odds_ratio, std_error, p_value, lower, upper = (x if math.isfinite(x) else None for x in figures[2:])
    return Coefficient(
        output=output,
        term=term,
        estimate=figures[0],
        standardized=figures[1],
        std_error=std_error,
        p_value=p_value,
        ci=None if lower is None or upper is None else (lower, upper),
        odds_ratio=odds_ratio,
    )


def _in_users_units(model: Model) -> Floats:
    intercept = np.array(model.intercept) - model.slopes @ np.array(model.scaler.mean)
    return np.vstack([intercept, model.slopes.T, np.array(model.weights).T[len(model.scaler.mean) :]])
