"""Learning the inputs from the training rows: each block is summarised, and the summaries are merged."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.features.columns import Column
from models.features.inputs import Category, Number
from models.features.values import read_level
from models.labels import coded

_DECILES = np.arange(1, 10) / 10


def weigh_levels(category: Category, column: Column, weights: Floats | None) -> Counter[str | None]:
    codes, values = coded(column)
    totals = np.bincount(codes, weights, len(values))
    weighed: Counter[str | None] = Counter()
    for code in np.flatnonzero(totals).tolist():
        weighed[read_level(values[code], category.spelling)] += totals.item(code)
    return weighed


def with_levels(category: Category, weighed: Counter[str | None]) -> Category:
    """Levels are in sort order, and the missing one is last."""
    present = sorted(
        (level for level in weighed if level is not None), key=float if category.numeric else str
    )
    levels = (*present, None) if None in weighed else tuple(present)
    total = weighed.total()
    shares = tuple(weighed[level] / total for level in levels)
    return replace(category, levels=levels, shares=shares, had_missing=None in weighed)


class Summary(NamedTuple):
    """Of the values present, for each number."""

    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    missing: Floats


def column_totals(cells: Floats, weights: Floats | None) -> Floats:
    totals: Floats = cells.sum(axis=0) if weights is None else np.einsum("ij,i->j", cells, weights)
    return totals


def summarise(cells: Floats, weights: Floats | None) -> Summary:
    total = column_totals(cells, weights)
    weight, missing = (
        np.full(len(total), len(cells) if weights is None else weights.sum(), float),
        np.isnan(total),
    )
    for at in np.flatnonzero(missing):
        present = ~np.isnan(cells[:, at])
        shares = present * (1.0 if weights is None else weights)
        weight[at], total[at] = shares.sum(), np.where(present, cells[:, at], 0.0) @ shares
    return Summary(weight, total, np.fmin.reduce(cells), np.fmax.reduce(cells), missing.astype(float))


def with_statistics(
    numbers: Sequence[Number], summaries: Iterable[Summary], sample: Floats, weights: Floats | None
) -> list[Number]:
    """Their baseline for drift comes from the `sample` of their values."""
    weight, total, low, high, missing = np.array(list(summaries)).transpose(1, 0, 2)
    lows, highs = np.fmin.reduce(low), np.fmax.reduce(high)
    with np.errstate(invalid="ignore"):
        # The clip keeps a constant constant once its gaps are filled.
        means = np.clip(total.sum(axis=0) / weight.sum(axis=0), lows, highs)
    learnt, holed = [], missing.any(axis=0)
    for at, (number, mean) in enumerate(zip(numbers, means.tolist(), strict=True)):
        if math.isnan(mean):
            learnt.append(replace(number, had_missing=True, mean=1.0 if number.transform == "log" else 0.0))
            continue
        cuts, shares = _baseline(sample[:, at], weights)
        seen = {"had_missing": holed.item(at), "low": lows.item(at), "high": highs.item(at)}
        learnt.append(replace(number, mean=mean, cuts=cuts, shares=shares, **seen))
    return learnt


def _baseline(values: Floats, weights: Floats | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """Cuts at the deciles and the share of each bin, none of which is empty."""
    ordered = np.sort(values)
    ordered = ordered[: ordered.searchsorted(np.nan)]
    if not len(ordered):
        return (), ()
    running = np.arange(1.0, len(ordered) + 1) if weights is None else weights[values.argsort()].cumsum()
    whole, below_top = running[len(ordered) - 1], ordered.searchsorted(ordered[-1]) - 1
    if below_top < 0:
        return (), (1.0,)
    cuts = sorted(set(ordered[np.minimum(running.searchsorted(_DECILES * whole), below_top)].tolist()))
    reached = [0.0, *(running[ordered.searchsorted(cuts, "right") - 1] / whole).tolist(), 1.0]
    return tuple(cuts), tuple(map(float.__sub__, reached[1:], reached))
