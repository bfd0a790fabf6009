"""Solvers see centred terms of about unit spread, whatever the user asked for.

The option `standardize` changes only the units in which weights are penalised and stored.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.data.chunks import Chunk
from models.fitting.data.moments import Moments
from models.fitting.specification import Specification

LARGE_OFFSET = 100.0
"""A mean this many spreads from 0 would cost digits if it were left in the rows to cancel in their sums."""


@dataclass(frozen=True)
class Standardisation:
    """The vectors are [width], with 0 and 1 for the intercept and the sparse columns."""

    terms: int
    centre: Floats
    spread: Floats
    """Solvers see (column - centre) / spread. The spreads are powers of two, so dividing loses nothing."""
    target_centre: float
    mean: Floats
    scale: Floats
    """The model stores weights for (column - mean) / scale."""

    @classmethod
    def of(cls, moments: Moments, spec: Specification) -> "Standardisation":
        width = len(moments.first) - 1
        terms = width - 1 - spec.sparse_columns
        dense = slice(1, 1 + terms)
        centre = np.zeros(width)
        centre[dense] = moments.mean[dense] if spec.fit_intercept else 0.0
        size = np.zeros(width)
        size[dense] = np.hypot(moments.deviation[dense], moments.mean[dense] - centre[dense])
        spread = np.exp2(np.round(np.log2(np.where(size > 0, size, 1.0))))
        target_centre = float(moments.mean[-1]) if spec.family.constant_hessian and spec.fit_intercept else 0
        mean = np.zeros(width)
        scaled = _scaled_columns(spec, terms)
        mean[scaled] = centre[scaled]
        return cls(terms, centre, spread, target_centre, mean, scale_of(moments, spec, terms))

    @property
    def dense(self) -> slice:
        return slice(1, 1 + self.terms)

    def apply(self, chunk: Chunk) -> Chunk:
        design = replace(chunk.design, centre=self.centre[self.dense], spread=self.spread[self.dense])
        if (np.abs(self.centre) > LARGE_OFFSET * self.spread).any():
            design = design.centred()
        target = chunk.target - self.target_centre if self.target_centre else chunk.target
        return Chunk(design, target, chunk.weights, chunk.folds)

    def stored_weights(self, theta: Floats) -> Floats:
        weights = theta / self.spread * self.scale
        weights[..., 0] += theta / self.spread @ (self.mean - self.centre) + self.target_centre
        return weights

    def in_user_units(self, change: Floats) -> Floats:
        """A change in θ becomes the change in the coefficients of the raw columns."""
        coefficients = change / self.spread
        coefficients[..., 0] -= coefficients @ self.centre
        return coefficients

    def estimates(self, theta: Floats, remainder: Floats | None) -> Floats:
        """The estimates are θ + remainder in the user's units. A remainder calls for an exact intercept."""
        estimates = self.in_user_units(theta)
        estimates[:, 0] += self.target_centre
        if remainder is None:
            return estimates
        pairs = zip(estimates[0, self.dense], self.centre[self.dense], strict=True)
        shift = sum(Fraction(slope) * Fraction(centre) for slope, centre in pairs)
        estimates[0, 0] = float(Fraction(theta[0, 0]) + Fraction(self.target_centre) - shift)
        return estimates + self.in_user_units(remainder)


def scale_of(moments: Moments, spec: Specification, terms: int) -> Floats:
    """A scaler that learnt from these moments would divide the [width] columns by these numbers."""
    scale = np.ones(len(moments.first) - 1)
    scaled = _scaled_columns(spec, terms)
    scale[scaled] = moments.deviation[scaled]
    return np.where(scale > 0, scale, 1.0)


def _scaled_columns(spec: Specification, terms: int) -> Integers:
    return 1 + np.delete(np.arange(terms), list(spec.indicators)) if spec.standardize else np.arange(0)
