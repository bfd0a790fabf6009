"""A model's coefficients are listed for people to read, with what inference says of each."""

from collections.abc import Collection, Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from app.registry.schemas import Coefficient
from models.arrays import Flags, Floats
from models.families.links import LINKS
from models.features.text import strongest_tokens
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
    output that the fit held at zero are left out, as are an exposure and all but a text's strongest tokens.
    """
    if estimates is None:
        estimates = _in_users_units(model)
    encoder = model.encoder
    standardized = np.vstack([model.intercept, model.weights.T])
    deviations = np.ones(len(standardized))
    deviations[0] = (
        np.nan
    )  # The standardised intercept is the score of the average row, which has no interval.
    dense = slice(1, 1 + len(model.scaler.scale))
    deviations[dense] = model.scaler.scale
    if standard_deviations is not None:
        standardized[dense] *= standard_deviations[:, None]
        deviations[dense] *= standard_deviations
    names = np.array([INTERCEPT, *encoder.names], object)
    is_listed = np.ones(len(names), bool)
    is_listed[list(fixed_rows)] = False
    if model.exposure_term is not None:
        is_listed[1 + model.exposure_term] = False
    has_odds_ratios = bool(model.classes) and LINKS[model.link].gives_odds_ratios
    for at, output in enumerate(model.outputs):
        if at == fixed_output:
            continue
        kept = np.flatnonzero(is_listed & ~_weak_tokens(model, at))
        figures: list[Iterable[Any]] = [estimates[kept, at].tolist(), standardized[kept, at].tolist()]
        ends = None
        if inference:
            ends = np.array([inference.lower[kept, at], inference.upper[kept, at]])
            figures += [
                _known(inference.std_errors[kept, at]),
                _known(inference.p_values[kept, at]),
                _intervals(ends),
            ]
        else:
            figures += [repeat(None)] * 3
        if has_odds_ratios:
            figures += _odds_ratios(estimates[kept, at], ends)
            figures += _odds_ratios(standardized[kept, at], None if ends is None else ends * deviations[kept])
        yield list(map(Coefficient, repeat(output), names[kept], *figures))


def _weak_tokens(model: Model, output: int) -> Flags:
    """The [1 + terms] flags mark the tokens that are not listed."""
    encoder = model.encoder
    is_weak = np.zeros(1 + encoder.width, bool)
    start = len(encoder.dense_terms) + encoder.spline_terms
    for text in encoder.texts.values():
        stop = start + len(text.vocabulary)
        is_weak[1 + start : 1 + stop] = True
        is_weak[1 + start + strongest_tokens(model.weights[output, start:stop])] = False
        start = stop
    return is_weak


@np.errstate(over="ignore")
def _odds_ratios(estimates: Floats, ends: Floats | None) -> list[Iterable[Any]]:
    """The result lists the odds ratios, and their intervals."""
    return [_known(np.exp(estimates)), repeat(None) if ends is None else _intervals(np.exp(ends))]


def _intervals(ends: Floats) -> list[tuple[Any, ...] | None]:
    return [None if None in each else each for each in zip(*map(_known, ends), strict=True)]


def _known(figures: Floats) -> list[float | None]:
    return list(np.where(np.isfinite(figures), figures.astype(object), np.array(None)))


def _in_users_units(model: Model) -> Floats:
    intercept = np.array(model.intercept) - model.dense_coefficients @ np.array(model.scaler.mean)
    return np.vstack([intercept, model.dense_coefficients.T, model.weights.T[len(model.scaler.mean) :]])
