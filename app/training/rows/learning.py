"""What the training rows tell of each input: a category's levels, and a number's mean, range and deciles."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from app.training.rows.pieces import Pieces
from app.training.rows.table import RawBlock, Rows, Table
from models.arrays import Floats, Integers
from models.features import input_statistics as statistics
from models.features.encoder import Encoder
from models.features.inputs import Category, Input

_BASELINE_ROWS = 10_000
_BASELINE_CELLS = 4_000_000
"""The most that are drawn to give each number its baseline for drift."""
_SAMPLE_ROWS = 1000


class Sample(NamedTuple):
    """Training rows drawn at random, in a random order: enough for warnings and drawings."""

    rows: Rows
    cells: Floats


def learn_levels(
    inputs: Sequence[Input], table: Table, training: Pieces[Rows], check: Callable[[dict[str, int]], object]
) -> tuple[Input, ...]:
    """`check` sees the counts of levels as they grow, and stops a column that has too many."""
    categories = [input for input in inputs if isinstance(input, Category)]
    weighed = {category.name: Counter[str | None]() for category in categories}

    def weigh(rows: Rows) -> list[Counter[str | None]]:
        columns = table.take([category.name for category in categories], rows)
        return [statistics.weigh_levels(each, columns[each.name], rows.weights) for each in categories]

    for piece in training.map(weigh) if categories else ():
        for totals, more in zip(weighed.values(), piece, strict=True):
            totals.update(more)
        check({name: len(totals) for name, totals in weighed.items()})
    return tuple(
        statistics.with_levels(input, weighed[input.name]) if isinstance(input, Category) else input
        for input in inputs
    )


def learn_numbers(
    encoder: Encoder, training: Rows, pieces: Pieces[RawBlock], seed: int
) -> tuple[tuple[Input, ...], Sample]:
    random = np.random.default_rng(seed)
    size = min(len(training), _BASELINE_ROWS, _BASELINE_CELLS // len(encoder.inputs))
    drawn = training[np.sort(random.choice(len(training), size, replace=False))]

    def summarise(raw: RawBlock) -> tuple[statistics.Summary, Floats, Integers]:
        """With the drawn rows' numbers and codes, an input to a line."""
        rows, numbers, codes = raw
        here = rows.at.searchsorted(drawn.at[(rows.at[0] <= drawn.at) & (drawn.at <= rows.at[-1])])
        return statistics.summarise(numbers, rows.weights), numbers.T.take(here, 1), codes.T.take(here, 1)

    summaries, *parts = zip(*pieces.map(summarise), strict=True)
    numbers, codes = map(np.hstack, parts)
    learnt = statistics.with_statistics([*encoder.numbers.values()], summaries, numbers.T, drawn.weights)
    inputs = dict(enumerate(encoder.inputs)) | dict(zip(encoder.numbers, learnt, strict=True))

    few = random.permutation(size)[:_SAMPLE_ROWS]
    cells = np.empty((len(inputs), len(few)))
    cells[[*encoder.numbers]], cells[[*encoder.categories]] = numbers[:, few], codes[:, few]
    return tuple(inputs.values()), Sample(drawn[few], cells.T)
