"""How far the inputs that a model is sent have moved from those that it was trained on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from models.arrays import Floats, Integers
from models.inputs import Category, Input, Number

SHIFTED = 0.25
"""The customary bound above which a population stability index means a real shift."""

_ROWS_ABREAST = 40
_OWN_BINS = 15
"""So many of a category's commonest levels have a bin each. The rest share one, and the unseen another."""


class Drift(NamedTuple):
    psi: float | None
    """The population stability index. None without a baseline, or without rows."""
    shifted: bool


class Baseline:
    """A model's inputs as training saw them, laid out so that many rows are compared in a few array steps."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.inputs = inputs
        self.shares = [_shares(input) for input in inputs]
        self._starts = np.cumsum([0, *map(len, self.shares)])
        self._bounds = np.tile(np.array([_range(input) for input in inputs]).T, _ROWS_ABREAST)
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
        width, abreast = len(self.inputs), math.gcd(len(cells), _ROWS_ABREAST)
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

    def drift(self, bins: Floats, sampled_share: float) -> list[Drift]:
        """For each input. `sampled_share` is how many rows were looked at for each unit of weight."""
        firsts, sizes = self._starts[:-1], np.diff(self._starts)
        bins = bins * sampled_share
        rows = np.add.reduceat(bins, firsts)
        # Half a row in every bin, on both sides, keeps an empty bin from making the index infinite.
        whole = np.repeat(rows + sizes / 2, sizes)
        live = (bins + 0.5) / whole
        trained = (np.concatenate(self.shares) * np.repeat(rows, sizes) + 0.5) / whole
        indices = np.add.reduceat((live - trained) * np.log(live / trained), firsts)
        # With no shift, rows × index is about χ², so a few rows cannot raise an alarm by chance.
        shifted = (indices > SHIFTED) & (rows * (indices - SHIFTED / 2) > chdtri(sizes, 1e-4))
        known = (rows > 0) & (sizes > 1)
        return [
            Drift(index if defined else None, alarm)
            for index, defined, alarm in zip(indices.tolist(), known, shifted.tolist(), strict=True)
        ]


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
