"""The first pass sums [1, terms, levels, target] and their products, with weights, for each fold."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import TypeAlias

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.data.chunks import Chunk
from models.fitting.data.passes import TrainingData
from models.fitting.specification import Specification

_ORIGIN_ROWS = 31  # The median of this many rows is typical enough to take sums about.


@dataclass(frozen=True)
class Moments:
    """Sums are taken about an origin in the data, so an offset costs no digits and a constant sums to 0."""

    origin: Floats
    first: Floats
    """The origin and the sums are [width + 1], with the target last."""
    second: Floats
    """This is the matrix of all products, or only its diagonal."""
    class_totals: Floats
    """The total weights are [labels, classes]. A numeric target counts as one class."""
    rows: int

    @property
    def weight(self) -> float:
        return float(self.first[0])

    @cached_property
    def mean(self) -> Floats:
        return self.origin + self.first / self.weight

    @cached_property
    def deviation(self) -> Floats:
        """This is the population's standard deviation, or 0 where that is no more than rounding."""
        variance = self.without_products().second / self.weight - (self.first / self.weight) ** 2
        deviation = np.sqrt(np.maximum(variance, 0.0))
        return np.where(deviation > 2 * np.finfo(float).eps * np.abs(self.mean), deviation, 0.0)

    def mean_squares(self, centre: Floats) -> Floats:
        """The [width] columns have these mean squares about a centre."""
        return self.deviation[:-1] ** 2 + (self.mean[:-1] - centre) ** 2

    def without_products(self) -> "Moments":
        return replace(self, second=self.second.diagonal()) if self.second.ndim == 2 else self

    def about(self, origin: Floats) -> "Moments":
        shift = self.origin - origin
        first = self.first + self.weight * shift
        if self.second.ndim == 1:
            second = self.second + shift * (first + self.first)
        else:
            second = np.array([shift, self.first]).T @ np.array([first, shift])
            second += self.second
        return Moments(origin, first, second, self.class_totals, self.rows)

    def __add__(self, other: "Moments") -> "Moments":
        other = other.about(self.origin)
        second = np.add(other.second, self.second, out=other.second)
        class_totals = self.class_totals + other.class_totals
        return Moments(self.origin, self.first + other.first, second, class_totals, self.rows + other.rows)


FoldMoments: TypeAlias = Sequence[Moments | None]
"""Each fold has its moments, or None if it has no rows."""


def fold_moments(data: TrainingData, products_up_to: int) -> FoldMoments:
    """With more columns than `products_up_to`, only their squares are summed."""
    folds = data.total(partial(_by_fold, data.spec, products_up_to))
    if not all(np.isfinite(fold.second).all() for fold in folds if fold):
        raise Refusal("too_large", "Some values are too large to square. Rescale those beyond 1e150.")
    return folds


def training_moments(spec: Specification, folds: FoldMoments, held_out: int) -> Moments:
    """The folds that a fit learns from are merged, as subtracting one from the whole would lose digits."""
    used = [moments for fold, moments in enumerate(folds) if moments and spec.learns_from(held_out, fold)]
    if not used:
        raise Refusal("no_rows", "One fold holds every training row. Add rows, or set folds to 0.")
    return reduce(operator.add, used)


def _by_fold(spec: Specification, products_up_to: int, chunk: Chunk) -> tuple[Moments | None, ...]:
    measure = partial(_moments, spec.family.classes, chunk.design.width - 1 <= products_up_to)
    if not spec.folds:
        return (measure(chunk),)
    members = (np.flatnonzero(chunk.folds == fold) for fold in range(spec.folds + spec.chained))
    return tuple(measure(chunk.take(rows)) if len(rows) else None for rows in members)


def _moments(classes: int, with_products: bool, chunk: Chunk) -> Moments:
    design = chunk.design
    weights = chunk.weights[0]
    origin = np.zeros(design.width + 1)
    origin[1 : design.first_sparse] = _origin(design.dense)
    origin[-1] = _origin(chunk.target[0])
    design = replace(design, centre=origin[1 : design.first_sparse]).centred()
    target = chunk.target[0] - origin[-1]
    weighted = weights * target
    if with_products:
        second = np.empty((design.width + 1, design.width + 1))
        second[:-1, :-1] = design.gram(weights)
        second[-1] = second[:, -1] = np.append(design.sums(weighted[None]), weighted @ target)
        first = second[0].copy()
    else:
        first = np.append(design.sums(weights[None]), weighted.sum())
        second = np.append(design.squares(weights), weighted @ target)
    class_totals = first[None, :1]
    if classes:
        class_totals = np.array([np.bincount(row.astype(np.intp), weights, classes) for row in chunk.target])
    return Moments(origin, first, second, class_totals, len(weights))


def _origin(values: Floats) -> Floats:
    """The origin is a median, which no outlier moves, or 0 if that is as near and saves a subtraction."""
    few = np.sort(values[:: len(values) // _ORIGIN_ROWS + 1].astype(float), axis=0)
    median = few[len(few) // 2]
    octile = len(few) // 8
    return np.where(np.abs(median) < few[-1 - octile] - few[octile], 0.0, median)
