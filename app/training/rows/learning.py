"""The features learn from the training rows in one pass, which also draws a random sample of those rows."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from app.training.planning.training import Plan
from app.training.rows.blocks import Pipeline
from app.training.rows.table import Rows
from models.arrays import Integers
from models.features import AnyFeature
from models.features.columns import Column, concatenated, take
from models.features.reading import Reader, Reading
from models.features.text import Text

_MOST_DRAWN_ROWS = 10_000
"""The features learn from a sample of this many rows, which places a decile to within about 1% of rows."""
_MOST_DRAWN_FOR_SEARCH = 100_000
"""A vocabulary and the search for pairs gain from more rows."""
_MOST_DRAWN_CELLS = 4_000_000
"""A wide table gives a sample of fewer rows, so that the sample stays within 32 MB."""


class ColumnBlock(NamedTuple):
    rows: Rows
    columns: Mapping[str, Column]


class TrainingSample(NamedTuple):
    """These training rows were drawn at random, and are in a random order."""

    rows: Rows
    reading: Reading

    def first(self, count: int) -> "TrainingSample":
        kept = np.arange(min(count, len(self.rows)))
        return TrainingSample(self.rows[kept], self.reading.take(kept))


def learn_features(
    plan: Plan,
    blocks: Pipeline[ColumnBlock],
    training: Rows,
    check_size: Callable[[dict[str, int]], object],
) -> tuple[tuple[AnyFeature, ...], TrainingSample]:
    """`check_size` sees the counts of levels as they grow, and stops a column that has too many."""
    features = plan.inputs
    random = np.random.default_rng(plan.request.seed)
    searches = plan.request.terms == "auto" or any(isinstance(feature, Text) for feature in features)
    size = min(
        len(training),
        _MOST_DRAWN_FOR_SEARCH if searches else _MOST_DRAWN_ROWS,
        _MOST_DRAWN_CELLS // len(features),
    )
    drawn = training[np.sort(random.choice(len(training), size, replace=False))]

    summaries: list[Any] = []
    drawn_by_block = []
    for more, drawn_here in blocks.map(partial(_summarise, features, drawn.at)):
        summaries = list(map(iadd, summaries, more)) if summaries else more
        drawn_by_block.append(drawn_here)
        pairs = zip(features, summaries, strict=True)
        check_size({feature.name: len(summary) for feature, summary in pairs if feature.has_levels})

    samples = list(map(concatenated, zip(*drawn_by_block, strict=True)))
    learnt = tuple(
        feature.learn(summary, sample, drawn.weights)
        for feature, summary, sample in zip(features, summaries, samples, strict=True)
    )
    order = random.permutation(size)
    columns = {feature.name: take(sample, order) for feature, sample in zip(learnt, samples, strict=True)}
    return learnt, TrainingSample(drawn[order], Reader(learnt).columns(columns))


def _summarise(
    features: Sequence[AnyFeature], drawn: Integers, block: ColumnBlock
) -> tuple[list[Any], list[Column]]:
    """Each feature gets a summary of the block, and its column at those drawn rows that are in the block."""
    rows, columns = block
    here = rows.at.searchsorted(drawn[(rows.at[0] <= drawn) & (drawn <= rows.at[-1])])
    summaries = [feature.summarise(columns[feature.name], rows.weights) for feature in features]
    return summaries, [take(columns[feature.name], here) for feature in features]
