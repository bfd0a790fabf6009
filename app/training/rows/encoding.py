"""From the training rows to an encoder, and to the blocks that the solvers sum over."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from app.core.settings import Settings
from app.training.planning.limits import check_size
from app.training.planning.training import Plan
from app.training.rows.division import Division
from app.training.rows.pieces import Pieces, Workers, may_hold, rows_per_piece
from app.training.rows.table import Rows, Table
from models import input_statistics as statistics
from models.arrays import Floats, Integers
from models.cells import cell_reader
from models.encoder import Encoder
from models.fitting.blocks import Block, InMemory, Source
from models.inputs import Category, Input
from models.labels import coded, position
from models.products import products
from models.reading import Reader

_SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 4_000_000


class Sample(NamedTuple):
    """Training rows drawn at random, in a random order: enough for baselines, warnings and drawings."""

    rows: Rows
    cells: Floats


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    blocks: Pieces[Block]
    sample: Sample
    averages: Floats
    """Each dense term's training mean."""
    spreads: Floats | None
    """Their standard deviations, if the scaler will not hold them."""

    @property
    def source(self) -> Source:
        return InMemory(self.blocks.seeds) if self.blocks.held else self.blocks


class _Piece(NamedTuple):
    """Some rows as they were read. Codes are kept apart from the start, as they are small."""

    rows: Rows
    numbers: Floats
    codes: Integers


def encode(plan: Plan, division: Division, settings: Settings, workers: Workers) -> Encoded:
    request, table, training = plan.request, division.table, division.training

    def cut(width: int) -> Pieces[Rows]:
        held = may_hold(settings, plan.dataset.rows * width)
        return Pieces(training.cut(rows_per_piece(settings, width)), workers, held)

    check = partial(check_size, settings, request, plan.spec, plan.inputs, rows=plan.dataset.rows)
    inputs = _learn_levels(plan.inputs, table, cut, check)
    terms = check({input.name: len(input.levels) for input in inputs if isinstance(input, Category)})
    pieces = cut(max(len(inputs), terms)).then(partial(_read, table, Encoder(inputs)))
    inputs, sample = _learn_numbers(Encoder(inputs), training, pieces, request.seed)

    multiplied = products(inputs, request.degree, request.interactions or (), base_levels(plan, inputs))
    encoder = Encoder(inputs, multiplied)
    blocks = pieces.then(partial(_as_block, encoder))
    averages = _averages(encoder, blocks, training)
    spreads = None if plan.spec.standardize else _spreads(encoder, blocks, training, averages)
    return Encoded(encoder, blocks, sample, averages, spreads)


def base_levels(plan: Plan, inputs: Sequence[Input]) -> dict[str, int]:
    """The level of each category that the fit holds at zero. A penalised fit has none."""
    chosen = plan.request.reference or {}
    return {
        input.name: position(chosen[input.name], input.levels, "reference", input.name)
        if input.name in chosen
        else 0
        for input in inputs
        if isinstance(input, Category) and plan.spec.penalty == "none"
    }


def _learn_levels(
    inputs: Sequence[Input],
    table: Table,
    cut: Callable[[int], Pieces[Rows]],
    check: Callable[[dict[str, int]], int],
) -> tuple[Input, ...]:
    """`check` sees the counts of levels as they grow, and stops a column that has too many."""
    categories = [input for input in inputs if isinstance(input, Category)]
    weighed = {category.name: Counter[str | None]() for category in categories}

    def weigh(rows: Rows) -> list[Counter[str | None]]:
        columns = table.take([category.name for category in categories], rows)
        return [statistics.weigh_levels(each, columns[each.name], rows.weights) for each in categories]

    for piece in cut(len(categories)).map(weigh) if categories else ():
        for totals, more in zip(weighed.values(), piece, strict=True):
            totals.update(more)
        check({name: len(totals) for name, totals in weighed.items()})
    return tuple(
        statistics.with_levels(input, weighed[input.name]) if isinstance(input, Category) else input
        for input in inputs
    )


def _read(table: Table, encoder: Encoder, rows: Rows) -> _Piece:
    columns = table.take([input.name for input in encoder.inputs], rows)
    numbers = list(encoder.numbers.values())
    cells = Reader(numbers).columns(columns).cells if numbers else np.empty((len(rows), 0))
    codes = np.empty((len(rows), len(encoder.categories)), np.int32, order="F")
    for category, into in zip(encoder.categories.values(), codes.T, strict=True):
        places, values = coded(columns[category.name])
        # A missing value reads as NaN and is the last level. No training row has an unseen one.
        levels = np.fmin(list(map(cell_reader(category), values)), len(category.levels) - 1)
        into[:] = levels.astype(np.int32).take(places)
    return _Piece(rows, cells, codes)


def _learn_numbers(
    encoder: Encoder, training: Rows, pieces: Pieces[_Piece], seed: int
) -> tuple[tuple[Input, ...], Sample]:
    size = min(len(training), _SAMPLE_ROWS, _SAMPLE_CELLS // len(encoder.inputs))
    drawn = np.random.default_rng(seed).choice(len(training), size, replace=False)
    places, numbers, categories = training.at[np.sort(drawn)], [*encoder.numbers], [*encoder.categories]

    def summarise(piece: _Piece) -> tuple[statistics.Summary, Floats]:
        at = piece.rows.at
        sampled = at.searchsorted(places[places.searchsorted(at[0]) : places.searchsorted(at[-1], "right")])
        cells = np.empty((len(sampled), len(encoder.inputs)))
        cells[:, numbers], cells[:, categories] = piece.numbers[sampled], piece.codes[sampled]
        return statistics.summarise(piece.numbers, piece.rows.weights), cells

    summaries, parts = zip(*pieces.map(summarise), strict=True)
    sample = Sample(training[drawn], np.concatenate(parts)[drawn.argsort().argsort()])
    learnt = statistics.with_statistics(
        [*encoder.numbers.values()], summaries, sample.cells[:, numbers], sample.rows.weights
    )
    inputs = dict(enumerate(encoder.inputs)) | dict(zip(numbers, learnt, strict=True))
    return tuple(inputs.values()), sample


def _as_block(encoder: Encoder, piece: _Piece) -> Block:
    """Fills the piece's gaps in place."""
    rows, numbers, codes = piece
    for number, column in zip(encoder.numbers.values(), numbers.T, strict=True):
        if number.had_missing:
            np.putmask(column, np.isnan(column), number.mean)
    return Block(encoder.expand(numbers, codes), codes, rows.actual, rows.weights, rows.folds)


def _averages(encoder: Encoder, blocks: Pieces[Block], training: Rows) -> Floats:
    numbers = encoder.numbers.values()
    if not encoder.products and not any(number.transform for number in numbers):
        return np.array([number.mean for number in numbers])
    return _mean(lambda dense: dense, blocks, training)


def _spreads(encoder: Encoder, blocks: Pieces[Block], training: Rows, averages: Floats) -> Floats:
    spreads = np.sqrt(_mean(lambda dense: (dense - averages) ** 2, blocks, training))
    spreads[list(encoder.indicators)] = 1.0
    return spreads


def _mean(of: Callable[[Floats], Floats], blocks: Pieces[Block], training: Rows) -> Floats:
    totals = blocks.map(lambda block: statistics.column_totals(of(block.dense), block.weights))
    mean: Floats = np.sum(list(totals), axis=0) / (
        len(training) if training.weights is None else training.weights.sum()
    )
    return mean
