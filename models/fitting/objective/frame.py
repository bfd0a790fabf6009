"""The coordinates that solvers work in, and the way back to the user's.

Solvers see centred terms of about unit spread whatever the user asked for: `standardize` changes only the
units in which weights are penalised and stored. θ is [outputs, 1 + columns], intercept first.
"""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from models.arrays import Floats, Integers
from models.fitting.rows.moments import Moments
from models.fitting.rows.passes import Chunk
from models.fitting.specification import Specification

_FAR = 100.0  # A centre this many spreads from 0 is subtracted from the rows, not from their sums.


@dataclass(frozen=True)
class Frame:
    """Vectors are [1 + columns], with 0 and 1 for the intercept and the levels."""

    terms: int
    centre: Floats
    spread: Floats
    """Powers of two, so that scaling loses nothing."""
    offset: float
    """The centre of a regression's target."""
    mean: Floats
    scale: Floats
    """With `mean`, the scaler that is stored."""

    @classmethod
    def of(cls, moments: Moments, spec: Specification) -> "Frame":
        terms = len(moments.first) - 2 - sum(spec.levels)
        dense = slice(1, 1 + terms)
        centre, size = np.zeros((2, len(moments.first) - 1))
        centre[dense] = moments.mean[dense] if spec.fit_intercept else 0.0
        size[dense] = np.hypot(moments.deviation[dense], moments.mean[dense] - centre[dense])
        spread = np.exp2(np.round(np.log2(np.where(size > 0, size, 1.0))))
        offset = float(moments.mean[-1]) if spec.family == "squared" and spec.fit_intercept else 0.0
        mean = np.zeros_like(centre)
        scaled = _scaled_columns(spec, terms)
        mean[scaled] = centre[scaled]
        return cls(terms, centre, spread, offset, mean, scale_of(moments, spec, terms))

    @property
    def dense(self) -> slice:
        return slice(1, 1 + self.terms)

    def place(self, class_weights: Floats | None, chunk: Chunk) -> Chunk:
        """A chunk in these coordinates, with [labels, classes] weights applied."""
        design = replace(chunk.design, centre=self.centre[self.dense], spread=self.spread[self.dense])
        if (np.abs(self.centre) > _FAR * self.spread).any():
            design = design.centred()
        weights = chunk.weights
        if class_weights is not None:
            weights = weights * np.take_along_axis(class_weights, chunk.target.astype(np.intp), axis=1)
        return Chunk(
            design, chunk.target - self.offset if self.offset else chunk.target, weights, chunk.folds
        )

    def stored(self, theta: Floats) -> Floats:
        """θ as weights for the stored scaler."""
        weights = theta / self.spread * self.scale
        weights[..., 0] += theta / self.spread @ (self.mean - self.centre) + self.offset
        return weights

    def slopes(self, theta: Floats) -> Floats:
        """A change in θ as a change in the user's coefficients."""
        slopes = theta / self.spread
        slopes[..., 0] -= slopes @ self.centre
        return slopes

    def estimates(self, theta: Floats, remainder: Floats | None) -> Floats:
        """θ + remainder in the user's units. With a remainder, the intercept is worth summing exactly."""
        estimates = self.slopes(theta)
        estimates[:, 0] += self.offset
        if remainder is None:
            return estimates
        pairs = zip(estimates[0, self.dense], self.centre[self.dense], strict=True)
        moved = sum(Fraction(slope) * Fraction(centre) for slope, centre in pairs)
        estimates[0, 0] = float(Fraction(theta[0, 0]) + Fraction(self.offset) - moved)
        return estimates + self.slopes(remainder)


def scale_of(moments: Moments, spec: Specification, terms: int) -> Floats:
    """What a scaler learnt on these rows divides each column by."""
    scale, scaled = np.ones(len(moments.first) - 1), _scaled_columns(spec, terms)
    scale[scaled] = moments.deviation[scaled]
    return np.where(scale > 0, scale, 1.0)


def _scaled_columns(spec: Specification, terms: int) -> Integers:
    return 1 + np.delete(np.arange(terms), list(spec.indicators)) if spec.standardize else np.arange(0)
