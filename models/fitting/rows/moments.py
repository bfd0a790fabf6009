"""The first pass: weighted sums of [1, dense, levels, target] and of their products, for each fold."""

import operator
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from itertools import compress

import numpy as np

from models.arrays import Floats
from models.errors import Refusal
from models.fitting.rows.design import Design
from models.fitting.rows.passes import Chunk, Rows
from models.fitting.specification import Specification


@dataclass(frozen=True)
class Moments:
    """Sums about values found in the data, so an offset costs no digits and a constant sums to 0."""

    origin: Floats
    first: Floats
    second: Floats
    """Every product, or the squares alone."""
    classes: Floats
    """[labels, classes] total weights."""
    rows: int

    @property
    def weight(self) -> float:
        return float(self.first[0])

    @cached_property
    def mean(self) -> Floats:
        return self.origin + self.first / self.weight

    @cached_property
    def deviation(self) -> Floats:
        """The population's standard deviation, and 0 where it is no more than rounding."""
        squares = self.second if self.second.ndim == 1 else self.second.diagonal()
        deviation = np.sqrt(np.maximum(squares / self.weight - (self.first / self.weight) ** 2, 0.0))
        return np.where(deviation > 2 * np.finfo(float).eps * np.abs(self.mean), deviation, 0.0)

    def about(self, origin: Floats) -> "Moments":
        shift = self.origin - origin
        first = self.first + self.weight * shift
        if self.second.ndim == 1:
            second = self.second + shift * (first + self.first)
        else:
            second = np.array([shift, self.first]).T @ np.array([first, shift])
            second += self.second
        return Moments(origin, first, second, self.classes, self.rows)

    def __add__(self, other: "Moments") -> "Moments":
        other = other.about(self.origin)
        first, second = self.first + other.first, np.add(other.second, self.second, out=other.second)
        return Moments(self.origin, first, second, self.classes + other.classes, self.rows + other.rows)


@dataclass(frozen=True)
class Survey:
    spec: Specification
    folds: tuple[Moments | None, ...]
    """None for a fold with no rows."""

    @classmethod
    def of(cls, rows: Rows, products_up_to: int) -> "Survey":
        """With more columns than `products_up_to`, only their squares are summed."""
        survey = cls(rows.spec, rows.total(partial(_by_fold, rows.spec, products_up_to)))
        if not all(np.isfinite(fold.second).all() for fold in survey.folds if fold):
            raise Refusal("too_large", "Some values are too large to square. Rescale those beyond 1e150.")
        return survey

    def without(self, fold: int) -> Moments:
        """The folds that a fit learns from, merged: subtracting one from the whole would lose digits."""
        used = self.spec.learns_from(fold, np.arange(len(self.folds)))
        others = list(filter(None, compress(self.folds, used)))
        if not others:
            raise Refusal("no_rows", "One fold holds every training row. Add rows, or set folds to 0.")
        return reduce(operator.add, others)

    def squares_only(self) -> "Survey":
        def reduced(moments: Moments) -> Moments:
            return replace(moments, second=moments.second.diagonal()) if moments.second.ndim == 2 else moments

        return Survey(self.spec, tuple(fold and reduced(fold) for fold in self.folds))


def _by_fold(spec: Specification, products_up_to: int, chunk: Chunk) -> tuple[Moments | None, ...]:
    products = chunk.design.width - 1 <= products_up_to
    if not spec.folds:
        return (_measure(spec, products, chunk),)
    members = (np.flatnonzero(chunk.folds == fold) for fold in range(spec.folds + spec.chained))
    return tuple(_measure(spec, products, chunk.take(rows)) if len(rows) else None for rows in members)


def _measure(spec: Specification, products: bool, chunk: Chunk) -> Moments:
    design, weights, labels = chunk.design, chunk.weights[0], chunk.target
    target = labels[0].astype(float, copy=False)
    origin = np.zeros(design.width + 1)
    origin[1 : design.head], origin[-1] = _typical(design.dense), _typical(target)
    design = replace(design, centre=origin[1 : design.head]).centred()
    first, second = _sums(design, target - origin[-1], weights, products)
    if spec.family == "squared":
        classes = first[None, :1]
    else:
        count = spec.classes if spec.family == "softmax" else 2
        classes = np.array([np.bincount(label.astype(np.intp), weights, count) for label in labels])
    return Moments(origin, first, second, classes, len(weights))


def _sums(design: Design, target: Floats, weights: Floats, products: bool) -> tuple[Floats, Floats]:
    weighted = weights * target
    if not products:
        first = np.append(design.sums(weights[None]), weighted.sum())
        return first, np.append(design.squares(weights), weighted @ target)
    second = np.empty((design.width + 1, design.width + 1))
    second[:-1, :-1] = design.gram(weights)
    second[-1] = second[:, -1] = np.append(design.sums(weighted[None]), weighted @ target)
    return second[0].copy(), second


def _typical(values: Floats) -> Floats:
    """The median of a few rows, as an outlier would make a poor origin; or 0, which saves subtracting it."""
    few = np.sort(values[:: len(values) // 31 + 1], axis=0)
    median, spread = few[len(few) // 2], few[-1 - len(few) // 8] - few[len(few) // 8]
    return np.where(np.abs(median) < spread, 0.0, median)
