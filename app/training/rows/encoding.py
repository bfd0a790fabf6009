"""From the training rows to an encoder, and to the blocks that the solvers sum over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from app.core.settings import Settings
from app.training.planning.limits import check_size
from app.training.planning.training import Plan
from app.training.rows.division import Division
from app.training.rows.learning import Sample, learn_levels, learn_numbers
from app.training.rows.pieces import Pieces, Workers, may_hold, rows_per_piece
from app.training.rows.table import RawBlock, Rows
from models.arrays import Floats
from models.features.encoder import Encoder
from models.features.input_statistics import column_totals
from models.features.inputs import Category, Input
from models.features.products import products
from models.fitting.data.blocks import Block, BlockSource, InMemory
from models.labels import position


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
    def source(self) -> BlockSource:
        return InMemory(self.blocks.seeds) if self.blocks.held else self.blocks


def encode(plan: Plan, division: Division, settings: Settings, workers: Workers) -> Encoded:
    request, table, training = plan.request, division.table, division.training

    def cut(width: int) -> Pieces[Rows]:
        held = may_hold(settings, plan.dataset.rows * width)
        return Pieces(training.cut(rows_per_piece(settings, width)), workers, held)

    check = partial(check_size, settings, request, plan.spec, plan.inputs, rows=plan.dataset.rows)
    inputs = learn_levels(plan.inputs, table, cut(len(plan.inputs)), check)
    terms = check({input.name: len(input.levels) for input in inputs if isinstance(input, Category)})
    pieces = cut(max(len(inputs), terms)).then(partial(table.read, Encoder(inputs)))
    inputs, sample = learn_numbers(Encoder(inputs), training, pieces, request.seed)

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
        if isinstance(input, Category) and not plan.spec.penalised
    }


def _as_block(encoder: Encoder, raw: RawBlock) -> Block:
    """Fills the gaps in place."""
    rows, numbers, codes = raw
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
    weight = len(training) if training.weights is None else training.weights.sum()
    shares = blocks.map(lambda block: column_totals(of(block.dense), block.weights) / weight)
    return reduce(np.add, shares)
