"""Pairs of inputs are ranked by a score test: how much of a fit's residuals their product would explain."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from models.additive import shapes
from models.arrays import Floats, side_by_side
from models.features import AnyFeature
from models.features.axis import Axis, Spline
from models.features.splines import SplineBasis
from models.fitting.solvers.cholesky import TINY, damped_inverse

Singles: TypeAlias = NDArray[np.float32]

MOST_AXES = 40
"""Pairs are sought among this many axes, those of the inputs that matter most."""
_SHAPES = 6
"""The test looks at this many of each axis's smoothest shapes."""
_VARIANCES = np.geomspace(1e-5, 10, 13)
"""A pair is tried with each of these prior variances, relative to that of a typical score."""
_JOINT_EVIDENCE = 3.0
"""Faint pairs are added if together they have this log Bayes factor, which chance gives once in 20 times."""
_STALE_NOISE = 0.6
"""Once the pairs chosen leave only this share of the noise, one Newton step no longer describes their fit."""
_CLEAR_GAIN = 2e-4
_FAINT_GAIN = 1.5e-3
"""A large table shows effects too small to matter, so the evidence must also reach this much for each row."""
_EVIDENCE_PER_FAINT_PAIR = 0.15
"""Faint pairs must also have this much each, or they would triple the time of a fit for no gain."""


class Pairs(NamedTuple):
    clear: list[Spline]
    """Each of these shows its effect by itself."""
    faint: list[Spline]
    """These show an effect only when they are taken together."""


class PairSearch:
    def __init__(
        self,
        inputs: Sequence[AnyFeature],
        axes: Sequence[Axis],
        taken: Collection[Spline],
        cells: Floats,
        gradients: Floats,
        curvatures: Floats,
    ) -> None:
        """The cells are a sample of the training rows, and have these [outputs, rows] derivatives.

        The derivatives are of the negative log-likelihood, by scores in units of a typical one.
        """
        self._axes = axes
        self._rows = len(cells)
        pairs = zip(combinations(range(len(axes)), 2), combinations(axes, 2), strict=True)
        candidates = [places for places, pair in pairs if _may_pair(*pair) and pair not in taken]
        self._candidates = np.array(candidates, np.intp).reshape(-1, 2)
        self._shapes = np.array([_shape_values(inputs, axis, cells) for axis in axes])
        self._gradients = gradients.astype(np.float32)
        self._curvatures = curvatures.astype(np.float32)
        self._noise = 1.0
        """The pairs chosen so far leave this share of the gradients' variance."""
        squares = self._shapes**2
        self._information = self._by_pair(squares, self._curvatures)
        # A score that rests on a few large residuals varies more than the model says, and counts for less.
        variances = self._by_pair(squares, self._gradients**2)
        self._reliability = np.minimum(self._information / (variances + TINY), 1.0)

    @property
    def is_stale(self) -> bool:
        """The pairs chosen have changed the residuals so much that further ones need a new fit and search."""
        return self._noise < _STALE_NOISE

    def best(self, most: int) -> Pairs:
        if not len(self._candidates):
            return Pairs([], [])
        clear = self._clear(most)
        if self.is_stale:
            return Pairs(list(map(self._spline, clear)), [])
        evidence = self._evidence(self._by_pair(self._shapes, self._gradients), slice(None))
        evidence[:, clear] = 0.0
        shared = evidence[evidence.sum(axis=1).argmax()]
        ranked = [at for at in np.argsort(-shared, kind="stable").tolist() if at not in clear]
        helps = shared.sum() > max(
            _JOINT_EVIDENCE, _EVIDENCE_PER_FAINT_PAIR * len(ranked), _FAINT_GAIN * self._rows
        )
        faint = ranked[: most - len(clear)] if helps else []
        return Pairs(list(map(self._spline, clear)), list(map(self._spline, faint)))

    def _clear(self, most: int) -> list[int]:
        """A pair is clear if its Bayes factor exceeds the number of candidates, which is rare by chance.

        Each takes its part of the residuals, so that the next is not the same pair in disguise.
        """
        scores = self._by_pair(self._shapes, self._gradients)
        least = max(math.log(len(scores)), _JOINT_EVIDENCE, _CLEAR_GAIN * self._rows)
        evidence = self._evidence(scores, slice(None)).max(axis=0)
        chosen: list[int] = []
        # A score seldom rises as other pairs are chosen, so only the best candidate's is brought up to date.
        while len(chosen) < most and not self.is_stale and evidence[best := int(evidence.argmax())] > least:
            first, second = self._shapes[self._candidates[best]]
            products = (first[:, None] * second).reshape(_SHAPES**2, -1)
            scores[best] = self._gradients @ products.T
            by_variance = self._evidence(scores[best, None], slice(best, best + 1))
            evidence[best] = by_variance.max()
            if evidence[best] > least and best == evidence.argmax():
                chosen.append(best)
                self._remove_effect(products, _VARIANCES[by_variance.argmax()])
                evidence = self._evidence(scores, slice(None)).max(axis=0)
                evidence[chosen] = -np.inf
        return chosen

    def _spline(self, candidate: int) -> Spline:
        return tuple(self._axes[at] for at in self._candidates[candidate])

    def _by_pair(self, values: Singles, weights: Singles) -> Floats:
        """The weighted sums of the values' products are [candidates, outputs, shapes²]."""
        flat = values.reshape(-1, values.shape[2])
        sums = np.array([(flat * each) @ flat.T for each in weights], float)
        sums = sums.reshape(len(weights), len(values), _SHAPES, len(values), _SHAPES)
        firsts, seconds = self._candidates.T
        return sums[:, firsts, :, seconds].reshape(len(firsts), len(weights), _SHAPES**2)

    def _evidence(self, scores: Floats | Singles, candidates: slice) -> Floats:
        """The log Bayes factors against no effect are [variances, candidates]."""
        squares = scores**2 * self._reliability[candidates] / self._noise**2
        information = self._information[candidates] / self._noise
        by_shape = (v * squares / (1 + v * information) - np.log1p(v * information) for v in _VARIANCES)
        return np.array([each.sum(axis=(1, 2)) / 2 for each in by_shape])

    @cached_property
    def _curves(self) -> tuple[Singles, list[Singles]]:
        """These are a constant and all the [shapes, rows] values, with their Hessian for each output."""
        curves = np.vstack((np.ones(self._rows, np.float32), *self._shapes))
        return curves, [(curves * each) @ curves.T for each in self._curvatures]

    def _remove_effect(self, products: Singles, variance: float) -> None:
        """The gradients become what one Newton step on the [shapes², rows] products would leave.

        The curves move too, since they may have stood in for the pair where its inputs are correlated.
        """
        curves, curve_hessians = self._curves
        ridge = self._noise / np.repeat([variance, 1.0], [len(products), len(curves)])
        before = np.square(self._gradients).sum()
        for gradient, curvature, own in zip(self._gradients, self._curvatures, curve_hessians, strict=True):
            weighted = products * curvature
            crossed = weighted @ curves.T
            hessian = np.block([[weighted @ products.T, crossed], [crossed.T, own]])
            step = damped_inverse(hessian, ridge)(np.append(products @ gradient, curves @ gradient))
            of_pair, of_curves = np.split(step.astype(np.float32), [len(products)])
            gradient -= of_pair @ weighted + (of_curves @ curves) * curvature
        self._noise *= float(np.square(self._gradients).sum() / before)


def _may_pair(first: Axis, second: Axis) -> bool:
    """Two slow parts of one date would single out days, and learn their accidents."""
    return first.input != second.input or "hour" in (first.part, second.part)


def _shape_values(inputs: Sequence[AnyFeature], axis: Axis, cells: Floats) -> Singles:
    """The values are [shapes, rows], with zeros where the axis has too few shapes."""
    feature = inputs[axis.input]
    missing = np.isnan(cells[:, [axis.input]])
    filled = np.where(missing, feature.fill, cells[:, [axis.input]])
    basis = SplineBasis([(replace(axis, input=0),)], [feature])
    terms = side_by_side([(basis.evaluate(filled, missing), axis.size)])
    own = shapes.principal(axis, not feature.has_levels, terms.sum(axis=0) / len(cells))[0][:, :_SHAPES]
    values = np.zeros((_SHAPES, len(cells)), np.float32)
    values[: own.shape[1]] = (terms @ own).T
    return values
