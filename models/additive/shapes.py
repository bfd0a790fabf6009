"""A spline's heights are a weighted sum of *shapes*. Penalising the shapes' weights keeps the spline simple.

Each function gives [terms, shapes]. Over the training rows the shapes have a mean of 0, and together a
variance of about 1. `shares` are the terms' means over those rows.
"""

import numpy as np

from models.arrays import Floats
from models.features.axis import Axis

_RANDOM_WALK_VARIANCE = 1 / 6
"""A random walk of unit length has this variance about its own mean."""
_ROUNDING = 1e-6
"""A shape with a smaller standard deviation is constant over the rows."""


def line(heights: Floats, shares: Floats) -> Floats:
    """The one shape has these heights at the knots, and 0 for a missing value."""
    heights = heights - heights[len(heights) // 2]
    centred = _centred(heights[:, None] / (np.abs(heights).max() or 1.0), shares)
    return np.asarray(centred / (np.sqrt(shares @ centred**2) + _ROUNDING))


def steps(knots: int, shares: Floats) -> Floats:
    """Each shape rises between two neighbouring knots, so a ridge on them penalises squared differences."""
    rises = np.tri(knots, knots - 1, -1) / np.sqrt(_RANDOM_WALK_VARIANCE * knots)
    return _centred(rises, shares)


def gap(shares: Floats) -> Floats:
    return np.eye(len(shares))[:, -1:]


def principal(axis: Axis, is_ordered: bool, shares: Floats) -> tuple[Floats, Floats]:
    """These shapes are uncorrelated over the rows, smoothest first. Their standard deviations come too."""
    shapes = np.eye(axis.size)
    if is_ordered:
        shapes = np.hstack([steps(len(axis.knots), shares), *[gap(shares)] * axis.has_rest])
    shapes = shapes - shares @ shapes
    _, deviations, directions = np.linalg.svd(shapes * np.sqrt(shares)[:, None], full_matrices=False)
    deviations = deviations[deviations > _ROUNDING]
    total = np.linalg.norm(deviations) or 1.0
    return shapes @ directions[: len(deviations)].T / total, deviations / total


def _centred(at_knots: Floats, shares: Floats) -> Floats:
    """Any term beyond the knots gets 0, which is then the mean of the rest."""
    knots = len(at_knots)
    centred = np.zeros((len(shares), at_knots.shape[1]))
    centred[:knots] = at_knots - shares[:knots] @ at_knots / (shares[:knots].sum() or 1.0)
    return centred
