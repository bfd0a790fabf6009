"""How far the inputs that a model is sent have moved from those that it was trained on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from models.arrays import Flags, Floats, Integers
from models.features.inputs import Category, Input, Number

SHIFTED = 0.25
"""The customary bound above which a population stability index means a real shift."""

_FALSE_ALARM_RATE = 1e-4
_SHORT_ROW = 200
_ROWS_ABREAST = 40
_OWN_BINS = 15
"""So many of a category's commonest levels have a bin each. The rest share one, and the unseen another."""


class Drift(NamedTuple):
    """Each field has an entry for each input."""

    psi: Floats
    """The population stability index. It is NaN without a baseline, or without rows."""
    shifted: Flags


class TrainingShares(NamedTuple):
    """How the training rows fell into each input's bins."""

    sizes: Integers
    """The number of bins of each input."""
    shares: Floats
    """The share in each bin, one input's bins after another's."""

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
    """A model's inputs as training saw them, laid out so that many rows are compared in a few array steps."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = inputs
        shares = [_shares(input) for input in inputs]
        self.training_shares = TrainingShares(np.array(list(map(len, shares))), np.concatenate(shares))
        self._starts = np.cumsum([0, *map(len, shares)])
        self._abreast = _ROWS_ABREAST if len(inputs) < _SHORT_ROW else 1
        self._bounds = np.tile(np.array([_range(input) for input in inputs]).T, self._abreast)
        cuts = [input.cuts if isinstance(input, Number) and input.shares else () for input in inputs]
        depth = max(map(len, cuts))
        padded = np.array([(*some, *[np.inf] * (depth - len(some))) for some in cuts])
        self._cuts = np.ascontiguousarray(padded.T)[:, None, :]
        self._coded = np.flatnonzero([isinstance(input, Category) for input in inputs])
        tables = [_level_bins(input) for input in inputs if isinstance(input, Category)]
        self._level_bins = np.concatenate([np.zeros(0, int), *tables])
        self._level_starts = np.cumsum([0, *map(len, tables)])[:-1]

    def faults(self, cells: Floats) -> Integers:
        """[2, inputs]: how many cells are missing, and how many out of range or of an unseen level."""
        # NumPy is slow on short rows, so several are laid end to end.
        width, abreast = len(self.inputs), math.gcd(len(cells), self._abreast)
        lines, (low, high) = cells.reshape(-1, abreast * width), self._bounds[:, : abreast * width]
        sound = lines >= low
        sound &= lines <= high
        places = np.flatnonzero(~sound)
        kinds = np.where(np.isnan(cells.take(places)), 0, width)
        return np.bincount(kinds + places % width, minlength=2 * width).reshape(2, width)

    def bins(self, cells: Floats, weights: Floats) -> Floats:
        """The weight of the values present in each bin, one input's bins after another's."""
        present = ~np.isnan(cells)
        bins = (cells > self._cuts).view(np.uint8).sum(axis=0, dtype=np.uint16)
        codes = np.where(present[:, self._coded], cells[:, self._coded], 0).astype(int)
        bins[:, self._coded] = self._level_bins[codes + self._level_starts]
        places, amounts = bins + self._starts[:-1], present * weights[:, None]
        return np.bincount(places.ravel(), amounts.ravel(), self._starts[-1]).astype(float)


def _range(input: Input) -> tuple[float, float]:
    if isinstance(input, Category):
        return 0, len(input.levels) - 1
    return -np.inf if input.low is None else input.low, np.inf if input.high is None else input.high


def _shares(input: Input) -> Floats:
    if isinstance(input, Number):
        return np.array(input.shares or (1.0,))
    present = np.array([*input.shares, 0.0]) * [level is not None for level in (*input.levels, None)]
    return np.bincount(_level_bins(input), present) / (present.sum() or 1.0)


def _level_bins(category: Category) -> Integers:
    """For each code, the unseen one included."""
    ranks = np.argsort(np.argsort(-np.array(category.shares), kind="stable"))
    return np.append(np.minimum(ranks, _OWN_BINS), min(len(ranks), _OWN_BINS + 1))
