"""Learning the inputs from the training rows: each block is summarised, and the summaries are merged."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from models.arrays import Floats
from models.columns import Column
from models.fitting.blocks import Block
from models.inputs import Category, Input, Number
from models.labels import coded
from models.values import read_level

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
    """Of the values present, for each input."""

    weight: Floats
    total: Floats
    low: Floats
    high: Floats
    missing: Floats


def summarise(cells: Floats, weights: Floats | None) -> Summary:
    weights = np.ones(len(cells)) if weights is None else weights
    total = np.einsum("ij,i->j", cells, weights)
    weight, missing = np.full(len(total), weights.sum()), np.isnan(total)
    if missing.any():
        holed = cells[:, missing]
        present = ~np.isnan(holed)
        weight[missing], total[missing] = weights @ present, weights @ np.where(present, holed, 0.0)
    return Summary(weight, total, np.fmin.reduce(cells), np.fmax.reduce(cells), missing.astype(float))


def with_statistics(
    inputs: Sequence[Input], summaries: Iterable[Summary], sample: Floats, weights: Floats | None
) -> tuple[Input, ...]:
    """Fills in the numbers among `inputs`. Their baseline for drift comes from the `sample` of cells."""
    weight, total, low, high, missing = np.array(list(summaries)).transpose(1, 0, 2)
    lows, highs = np.fmin.reduce(low), np.fmax.reduce(high)
    with np.errstate(invalid="ignore"):
        # The clip keeps a constant constant once its gaps are filled.
        means = np.clip(total.sum(axis=0) / weight.sum(axis=0), lows, highs)
    learnt = list(inputs)
    for at, (input, holed) in enumerate(zip(inputs, missing.any(axis=0).tolist(), strict=True)):
        if isinstance(input, Number) and np.isnan(means[at]):
            learnt[at] = replace(input, had_missing=True, mean=1.0 if input.transform == "log" else 0.0)
        elif isinstance(input, Number):
            cuts, shares = _baseline(sample[:, at], weights)
            mean, least, most = means.item(at), lows.item(at), highs.item(at)
            learnt[at] = replace(
                input, mean=mean, had_missing=holed, low=least, high=most, cuts=cuts, shares=shares
            )
    return tuple(learnt)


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


def moments(block: Block) -> tuple[float, Floats, Floats]:
    """A block's weight, and each dense term's mean and variance."""
    dense, weights = block.dense, block.weights
    weights = np.ones(len(dense)) if weights is None else weights
    shares = weights / weights.sum()
    mean = shares @ dense
    return float(weights.sum()), mean, shares @ (dense - mean) ** 2


def mean_and_spread(blocks: Iterable[tuple[float, Floats, Floats]]) -> tuple[Floats, Floats]:
    weights, means, variances = map(np.array, zip(*blocks, strict=True))
    shares = weights / weights.sum()
    mean = shares @ means
    return mean, np.sqrt(shares @ (variances + (means - mean) ** 2))
