"""All of a model's splines are evaluated together, in the same few array steps however many there are.

Take an axis with the knots 0, 10 and 20, and the value 12.5. Its interval starts at the second knot, whose
term gets the left part, 0.75, while the third term gets the right part, 0.25. A curve has those two entries.
A pair has four: each is a part of one axis times a part of the other, in that cell of their grid.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, product
from typing import NamedTuple

import numpy as np

from models.arrays import Flags, Floats, SparseRows
from models.features import AnyFeature
from models.features.axis import CYCLES, Axis, Cycle, Spline, spline_size

_GAP = 1e200
"""A missing value is put here, beyond every cell, so that it has an interval like any other."""
_CELLS_IN_CACHE = 2**15
"""Rows are evaluated about this many values at a time, so that the working arrays stay in the CPU's cache."""


class Interval(NamedTuple):
    """From `start` on, the term after `left` has the part (value - origin) × slope. `left` has the rest."""

    start: float
    left: int
    origin: float = 0.0
    slope: float = 0.0


class SplineBasis:
    def __init__(self, splines: Sequence[Spline], inputs: Sequence[AnyFeature]) -> None:
        axes = {axis: at for at, axis in enumerate(dict.fromkeys(chain.from_iterable(splines)))}
        self._inputs = np.array([axis.input for axis in axes])
        self._takes_gaps = np.array([axis.has_rest and not inputs[axis.input].has_levels for axis in axes])
        cycles = {at: CYCLES[axis.part] for axis, at in axes.items() if axis.part}
        self._dated = np.array(list(cycles), np.intp)
        self._cycles = Cycle(*np.array(list(cycles.values())).reshape(-1, 3).T)

        # Complex numbers sort by their real part first, so one search serves every axis.
        intervals = [(at, each) for axis, at in axes.items() for each in _intervals(axis, inputs[axis.input])]
        self._ends = np.array([complex(at, each.start) for at, each in intervals[1:]])
        self._axis_numbers = np.arange(len(axes), dtype=float)
        self._lefts = np.array([each.left for _, each in intervals], np.int32)
        self._origins = np.array([each.origin for _, each in intervals])
        self._slopes = np.array([each.slope for _, each in intervals])

        # Each entry of a row is the product of two parts: an axis's left or right one, or a constant 1.
        constant = 2 * len(axes)
        entries = []
        offset = 0
        for spline in splines:
            sides = [[axes[axis] + side * len(axes) for side in _sides(axis, inputs)] for axis in spline]
            stride = spline_size(spline[1:])
            entries += [(*(*parts, constant)[:2], stride, offset) for parts in product(*sides)]
            offset += spline_size(spline)
        self._firsts, self._seconds, self._strides, self._offsets = np.array(entries, np.int32).T.copy()

    @property
    def entries_per_row(self) -> int:
        return len(self._offsets)

    def evaluate(self, cells: Floats, missing: Flags | None) -> SparseRows:
        """The cells have been filled, and `missing` says where. Some entries of the result are 0."""
        rows = len(cells)
        values = np.empty((rows, self.entries_per_row))
        columns = np.empty(values.shape, np.int32)
        step = 1 + _CELLS_IN_CACHE // self.entries_per_row
        for start in range(0, rows, step):
            some = slice(start, start + step)
            self._evaluate(
                cells[some], None if missing is None else missing[some], values[some], columns[some]
            )
        starts = np.arange(0, values.size + 1, self.entries_per_row, dtype=np.int32)
        return SparseRows(values.ravel(), columns.ravel(), starts)

    def _evaluate(self, cells: Floats, missing: Flags | None, values: Floats, columns: np.ndarray) -> None:
        positions = cells.take(self._inputs, axis=1)
        if self._dated.size:
            positions[:, self._dated] = self._cycles.of(positions[:, self._dated])
        if missing is not None:
            positions[missing.take(self._inputs, axis=1) & self._takes_gaps] = _GAP
        found = self._ends.searchsorted(positions * 1j + self._axis_numbers, "right")
        right = (positions - self._origins.take(found)) * self._slopes.take(found)
        left_terms = self._lefts.take(found)
        ones = np.ones((len(cells), 1), np.int32)
        parts = np.concatenate((1 - right, right, ones), axis=1)
        terms = np.concatenate((left_terms, left_terms + (right > 0), ones - 1), axis=1)
        np.multiply(parts.take(self._firsts, axis=1), parts.take(self._seconds, axis=1), out=values)
        np.multiply(terms.take(self._firsts, axis=1), self._strides, out=columns)
        columns += terms.take(self._seconds, axis=1) + self._offsets


def _sides(axis: Axis, inputs: Sequence[AnyFeature]) -> range:
    """A level or a boolean never lies between two knots, and so has no right part."""
    feature = inputs[axis.input]
    is_exact = feature.has_levels or (feature.type == "boolean" and axis.has_rest)
    return range(1 if is_exact else 2)


def _intervals(axis: Axis, feature: AnyFeature) -> Iterator[Interval]:
    rest = len(axis.knots)
    if feature.has_levels:
        yield Interval(-math.inf, rest)
        for term, code in enumerate(axis.knots):
            yield Interval(code, term)
            yield Interval(code + 0.5, rest)
        return
    yield Interval(-math.inf, 0)
    for term, (left, right) in enumerate(pairwise(axis.knots)):
        yield Interval(left, term, left, 1 / (right - left))
    yield Interval(axis.knots[-1], rest - 1)
    if axis.has_rest:
        yield Interval(_GAP, rest)
