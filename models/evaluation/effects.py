"""An effect is the contribution of one input over its range or levels, or of a pair over their grid."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

import numpy as np

from models.arrays import Floats
from models.evaluation.explanation import Explainer
from models.features.category import Category
from models.features.number import Number
from models.features.text import strongest_tokens
from models.model import Model

Place: TypeAlias = str | float | bool | None

_MOST_GRID_LEVELS = 50
"""The grid of an interaction has this many of a category's levels, the commonest."""


@dataclass(frozen=True)
class EffectPoint:
    at: list[Place]
    """There is a value for each axis, where null is a missing one."""
    contributions: list[float]
    """Each output's score gains this much there, as in an explanation."""
    rows: float | None
    """About this many training rows lie there, if that is known."""


@dataclass(frozen=True)
class Effect:
    axes: list[str]
    """Each axis is an input, or a part of a date such as `hour(sent)`."""
    points: list[EffectPoint]


def effects(model: Model, positions: Sequence[int], rows: int | None) -> Iterator[Effect]:
    """These effects involve the inputs at all these positions and no other. The model had so many `rows`."""
    encoder = model.encoder
    explainer = Explainer(model)
    dense = len(encoder.dense_terms)
    own = [at for at, inputs in enumerate(encoder.components) if set(inputs) == set(positions)]
    of_basis = [at - dense for at in own if 0 <= at - dense < len(encoder.basis_sizes)]
    if others := [at for at in own if at - dense not in of_basis]:
        yield _over_grid(model, explainer, positions, others, rows)
    for at in of_basis:
        terms = np.flatnonzero(encoder.component_of_term == dense + at)
        heights = model.weights.T[terms]
        if at < len(encoder.splines):
            axes = [(axis, encoder.inputs[axis.input]) for axis in encoder.splines[at]]
            places = product(*(axis.values(feature) for axis, feature in axes))
            shares = np.array(model.averages)[terms]
            points = _points(list(places), heights - explainer.basis_averages[at], shares, rows)
            yield Effect([axis.name(feature) for axis, feature in axes], points)
        else:
            text = encoder.texts[positions[0]]
            shown = strongest_tokens(np.abs(heights).max(axis=1))
            shares = np.exp(1 - np.array(text.idf)[shown])
            yield Effect(
                [text.name],
                _points([[text.vocabulary[each]] for each in shown], heights[shown], shares, rows),
            )


def _over_grid(
    model: Model, explainer: Explainer, positions: Sequence[int], components: list[int], rows: int | None
) -> Effect:
    """Dense terms and levels are evaluated on made-up rows. Only one input's grid has counts of rows."""
    encoder = model.encoder
    features = [encoder.inputs[at] for at in positions]
    stops = [_stops(model, at, is_alone=len(positions) == 1) for at in positions]
    grid = np.array(list(product(*(cells for cells, _ in stops))))
    contributions = []
    for some in np.array_split(grid, 1 + len(grid) * len(encoder.components) * len(model.intercept) // 2**22):
        cells = np.tile(encoder.fills, (len(some), 1))
        cells[:, positions] = some
        contributions.append(explainer.by_component(encoder.encode(cells))[:, :, components].sum(axis=2))
    places = [
        [
            None if math.isnan(cell) else feature.value_of(cell)
            for feature, cell in zip(features, row, strict=True)
        ]
        for row in grid.tolist()
    ]
    points = _points(places, np.concatenate(contributions), stops[0][1], None if positions[1:] else rows)
    return Effect([feature.name for feature in features], points)


def _stops(model: Model, at: int, is_alone: bool) -> tuple[Floats, Floats]:
    """The results are some of an input's cells, and the share of the training rows up to each."""
    encoder = model.encoder
    feature = encoder.inputs[at]
    if isinstance(feature, Category):
        shares = np.array(feature.shares)
        codes = np.sort(np.argsort(-shares, kind="stable")[: None if is_alone else _MOST_GRID_LEVELS])
        return codes.astype(float), shares[codes]
    assert isinstance(feature, Number)
    if feature.low is None or feature.high is None:  # An import tells only the mean and the scale.
        scale = 0.0 if feature.transform else model.scaler.scale[list(encoder.numbers).index(at)]
        cells = np.unique(feature.mean + scale * np.arange(-2, 3))
        return cells, np.zeros(len(cells))
    cells, places = np.unique([feature.low, *feature.cuts, feature.high], return_inverse=True)
    shares = np.bincount(places, [0.0, *(feature.shares or (1.0,))]).astype(float)
    if at not in encoder.gaps:
        return cells, shares
    missing = model.averages[len(encoder.dense_terms) - len(encoder.gaps) + encoder.gaps.index(at)]
    return np.append(cells, np.nan), np.append(shares * (1 - missing), missing)


def _points(
    places: Sequence[Sequence[Place]], contributions: Floats, shares: Floats, rows: int | None
) -> list[EffectPoint]:
    counts = (shares * rows).round(2).tolist() if rows else [None] * len(places)
    return list(map(EffectPoint, map(list, places), contributions.tolist(), counts))
