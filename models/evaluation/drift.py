"""Drift is how far the inputs that a model is sent have moved from those that it was trained on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from models.arrays import Flags, Floats, Integers
from models.features import AnyFeature

SHIFTED = 0.25
"""By custom, a population stability index above this means a real shift."""

_FALSE_ALARM_RATE = 1e-4
"""The rate is this low because every input is tested in every report."""
_SHORT_ROW = 200
_ROWS_PER_LINE = 40
"""NumPy is slow on rows of fewer than `_SHORT_ROW` inputs, so this many of them are laid end to end."""


class Drift(NamedTuple):
    """Each field has an entry for each input."""

    psi: Floats
    """The population stability index is NaN without a baseline, or without rows."""
    shifted: Flags


class TrainingShares(NamedTuple):
    """These shares say how the training rows fell into each input's bins."""

    sizes: Integers
    """Each input has this many bins."""
    shares: Floats
    """Each bin has a share, and one input's bins follow another's."""

    def drift(self, bins: Floats, sampled_share: float) -> Drift:
        """`sampled_share` is how many rows were looked at for each unit of weight."""
        sizes = self.sizes
        firsts = np.cumsum(sizes) - sizes
        bins = bins * sampled_share
        rows = np.add.reduceat(bins, firsts)
        # Half a row in every bin, on both sides, keeps an empty bin from making the index infinite.
        whole = np.repeat(rows + sizes / 2, sizes)
        live = (bins + 0.5) / whole
        trained = (self.shares * np.repeat(rows, sizes) + 0.5) / whole
        indices = np.add.reduceat((live - trained) * np.log(live / trained), firsts)
        # With no shift, rows × index is about χ², so a few rows cannot raise an alarm by chance.
        bounds = chdtri(np.arange(1, sizes.max() + 1), _FALSE_ALARM_RATE)[sizes - 1]
        shifted = (indices > SHIFTED) & (rows * (indices - SHIFTED / 2) > bounds)
        return Drift(np.where((rows > 0) & (sizes > 1), indices, np.nan), shifted)


class Baseline:
    """A baseline joins the drift bins of all features, so that many rows are binned in a few array steps."""

    def __init__(self, inputs: Sequence[AnyFeature]) -> None:
        self.inputs = inputs
        bins = [input.drift_bins() for input in inputs]
        sizes = [len(each.shares) for each in bins]
        self.training_shares = TrainingShares(np.array(sizes), np.concatenate([each.shares for each in bins]))
        self._starts = np.cumsum([0, *sizes])
        self._rows_per_line = _ROWS_PER_LINE if len(inputs) < _SHORT_ROW else 1
        self._bounds = np.tile(np.array([(each.low, each.high) for each in bins]).T, self._rows_per_line)
        most_cuts = max(len(each.cuts) for each in bins)
        padded = np.array([(*each.cuts, *[np.inf] * (most_cuts - len(each.cuts))) for each in bins])
        self._cuts = np.ascontiguousarray(padded.T)[:, None, :]
        tables = {at: each.bin_of_code for at, each in enumerate(bins) if each.bin_of_code is not None}
        self._coded = np.array(list(tables), np.intp)
        self._bin_of_code = np.concatenate([np.zeros(0, int), *tables.values()])
        self._code_starts = np.cumsum([0, *map(len, tables.values())])[:-1]

    def faults(self, cells: Floats) -> Integers:
        """The [2, inputs] result counts the missing cells, and those out of range or of an unseen level."""
        width = len(self.inputs)
        line_length = width * math.gcd(len(cells), self._rows_per_line)
        lines = cells.reshape(-1, line_length)
        low, high = self._bounds[:, :line_length]
        in_range = lines >= low
        in_range &= lines <= high
        places = np.flatnonzero(~in_range)
        offsets = np.where(np.isnan(cells.take(places)), 0, width)
        return np.bincount(offsets + places % width, minlength=2 * width).reshape(2, width)

    def bins(self, cells: Floats, weights: Floats) -> Floats:
        """The result is the weight of the values in each bin, laid out as the training shares are.

        Several [sets, rows] weights give a row of bins for each set.
        """
        present = ~np.isnan(cells)
        bins = (cells > self._cuts).view(np.uint8).sum(axis=0, dtype=np.uint16)
        codes = np.where(present[:, self._coded], cells[:, self._coded], 0).astype(int)
        bins[:, self._coded] = self._bin_of_code[codes + self._code_starts]
        places = bins + self._starts[:-1]
        cell_weights = (present * each[:, None] for each in np.atleast_2d(weights))
        totals = [np.bincount(places.ravel(), each.ravel(), self._starts[-1]) for each in cell_weights]
        return np.array(totals, float).reshape(*weights.shape[:-1], -1)
