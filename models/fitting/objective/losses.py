"""Each row's loss as a function of its scores.

Scores are [fits, outputs, rows] and targets [fits, rows], so that one call serves every fold.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from models.arrays import Floats
from models.fitting.rows.design import Design
from models.fitting.specification import Specification
from models.links import LINKS, Derivatives, Link, softmax

_LEAST_SHARE = 1e-12  # Stands in for a class with no rows, whose best score is minus infinity.
_ASTRAY = 12.0
"""Beyond this a row's log loss is a straight line, along which Newton's step would be endless. Such a row is
given the curvature 1 / loss instead, which brings it back in one step. Standard errors do not use it."""


class _OneScore:
    def hessian(self, design: Design, curvatures: Floats, weights: Floats) -> Floats:
        """Over θ flattened, from one fit's [outputs, rows] curvatures."""
        return design.gram(curvatures[0] * weights)

    def diagonal(self, curvatures: Floats) -> Floats:
        """The second derivative by each score."""
        return curvatures


class Squared(_OneScore):
    def at(self, scores: Floats, target: Floats) -> Derivatives:
        residuals = scores - target[:, None]
        return 0.5 * residuals[:, 0] ** 2, residuals, np.ones_like(scores)

    def expected_curvatures(self, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def null_scores(self, shares: Floats) -> Floats:
        """The best constant scores, given each class's share. A regression's target is centred."""
        return np.zeros(1)


@dataclass(frozen=True)
class Binary(_OneScore):
    link: Link

    def at(self, scores: Floats, target: Floats) -> Derivatives:
        values, slopes, curvatures = self.link.log_loss(scores, target[:, None] > 0)
        if values.max() > _ASTRAY:
            curvatures = np.maximum(curvatures, (values > _ASTRAY) / np.maximum(values, _ASTRAY))
        return values[:, 0], slopes, curvatures

    def expected_curvatures(self, scores: Floats) -> Floats:
        return self.link.surprise(scores)[1] * self.link.mirror.surprise(-scores)[1]

    def null_scores(self, shares: Floats) -> Floats:
        return self.link.score(np.clip(shares[1:], _LEAST_SHARE, 1 - _LEAST_SHARE))


class Softmax:
    """Its `curvatures` are the probabilities p, from which the Hessian diag(p) - ppᵀ follows."""

    def at(self, scores: Floats, target: Floats) -> Derivatives:
        fits, classes, rows = scores.shape
        true = (np.arange(fits)[:, None] * classes + target.astype(np.intp)) * rows + np.arange(rows)
        odds = scores - scores.max(axis=1, keepdims=True)
        own = odds.take(true)
        np.exp(odds, out=odds)
        # Summing the other classes apart keeps the digits of a loss near 0.
        own_odds = odds.take(true)
        odds.put(true, 0.0)
        others = odds.sum(axis=1)
        share = 1 / (others + own_odds)
        odds *= share[:, None]
        slopes = odds.copy()
        slopes.put(true, -others * share)
        odds.put(true, own_odds * share)
        values = np.log1p(others + (own_odds - 1)) - own
        if values.max() > _ASTRAY:
            odds -= slopes * ((values > _ASTRAY) / np.maximum(values, _ASTRAY))[:, None]
        return values, slopes, odds

    def expected_curvatures(self, scores: Floats) -> Floats:
        return softmax(scores.T).T

    def null_scores(self, shares: Floats) -> Floats:
        return np.log(np.maximum(shares, _LEAST_SHARE))

    def hessian(self, design: Design, curvatures: Floats, weights: Floats) -> Floats:
        classes, width, precision = len(curvatures), design.width, design.dense.dtype
        hessian = np.zeros((classes * width, classes * width), precision)
        factors = (curvatures * np.sqrt(weights)).T.astype(precision)
        factors[factors < 1e-15] = 0.0  # Their products would be subnormal, which is slow.
        for rows in np.array_split(np.arange(len(weights)), len(weights) // 1024 + 1):
            spread = np.einsum("rk,rj->rkj", factors[rows], design.take(rows).matrix(), order="C")
            spread = spread.reshape(-1, classes * width)
            hessian -= spread.T @ spread
        # Each row of diag(p) - ppᵀ sums to 0, which gives the diagonal blocks without cancellation.
        blocks, same = hessian.reshape(classes, width, classes, width), np.arange(classes)
        blocks[same, :, same] = 0.0
        blocks[same, :, same] = -blocks.sum(axis=2)
        return hessian

    def diagonal(self, curvatures: Floats) -> Floats:
        return curvatures * (1.0 - curvatures)


Loss: TypeAlias = Squared | Binary | Softmax


def loss_of(spec: Specification) -> Loss:
    if spec.family == "squared":
        return Squared()
    return Softmax() if spec.family == "softmax" else Binary(LINKS[spec.link])
