"""A score test on each number's deciles tells whether a curve would fit much better than a line."""

import numpy as np
from scipy.special import chdtri

from models.arrays import Floats
from models.evaluation.drift import Baseline
from models.fitting.solvers.cholesky import TINY
from models.model import Model

_FALSE_ALARM_RATE = 1e-3
_WORTHWHILE_GAIN = 0.03
"""Curves are worth a warning if they would remove this share of the deviance."""
_NEGLIGIBLE = 0.01
"""A fit that leaves this share of what it explains has little left to gain."""


def bent_inputs(model: Model, cells: Floats, scores: Floats, target: Floats, weights: Floats) -> list[int]:
    """The result has such inputs' positions, most bent first. The model has one output, as has `target`."""
    positions = [at for at, input in enumerate(model.encoder.inputs) if input.is_continuous]
    if not 0 < len(positions) < len(cells):  # A wider table has no residuals left to test.
        return []
    rows = model.family.information(scores.T[None], target)
    gradients = rows.gradient[0, 0] * weights
    curvatures = rows.hessian[0, 0] * weights
    baseline = Baseline([model.encoder.inputs[at] for at in positions])
    sizes = baseline.training_shares.sizes
    totals, information, variances = baseline.bins(
        cells[:, positions], np.array([gradients, curvatures, gradients**2])
    )
    starts = np.cumsum(sizes) - sizes
    # A penalty may leave all of an input's bins pulling one way, which is no bend.
    totals -= information * (
        np.add.reduceat(totals, starts) / (np.add.reduceat(information, starts) + TINY)
    ).repeat(sizes)
    statistics = np.add.reduceat(totals**2 / (variances + TINY), starts)
    gains = np.add.reduceat((totals**2 - variances) / (information + TINY), starts)
    gains[(sizes <= 2) | (statistics < chdtri(sizes, _FALSE_ALARM_RATE / len(positions)))] = 0.0
    explained = curvatures @ (scores[:, 0] - scores.mean()) ** 2
    if gains.sum() <= _WORTHWHILE_GAIN * max(2 * rows.loss[0] @ weights, _NEGLIGIBLE * explained):
        return []
    return [positions[at] for at in np.argsort(-gains) if gains[at] > 0]
