"""The training rows give an encoder, which then makes the blocks of terms that the solvers sum over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from app.core.settings import Settings
from app.training.planning.limits import check_size
from app.training.planning.training import Plan
from app.training.rows.blocks import Pipeline, Workers, fits_in_memory, rows_per_block
from app.training.rows.learning import ColumnBlock, TrainingSample, learn_features
from app.training.rows.splitting import TrainTestSplit
from app.training.rows.table import Rows, StoredTable
from models.arrays import Floats, weighted_sum
from models.features.encoder import Encoder
from models.features.products import products
from models.fitting.data.blocks import Block, BlockSource, InMemory
from models.labels import position


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    blocks: Pipeline[Block]
    sample: TrainingSample
    means: Floats
    """Each dense term has this mean over the training rows."""
    standard_deviations: Floats | None
    """The terms' deviations are found only if the fit does not standardise. Otherwise the scaler has them."""

    @property
    def source(self) -> BlockSource:
        return InMemory(self.blocks.items) if self.blocks.in_memory else self.blocks


def encode(plan: Plan, split: TrainTestSplit, settings: Settings, workers: Workers) -> Encoded:
    request = plan.request
    training = split.training

    def read(dense_terms: int) -> Pipeline[ColumnBlock]:
        width = max(len(plan.inputs), dense_terms)
        in_memory = fits_in_memory(settings, plan.dataset.rows * width)
        rows = Pipeline[Rows](training.in_blocks(rows_per_block(settings, width)), workers, in_memory)
        return rows.then(partial(_read_block, split.table, [input.name for input in plan.inputs]))

    check = partial(check_size, settings, request, plan.spec, plan.inputs, rows=plan.dataset.rows)
    columns = read(plan.dense_terms)
    features, sample = learn_features(plan.inputs, columns, training, request.seed, check)
    references = reference_levels(plan, Encoder(features))
    encoder = Encoder(features, products(features, request.degree, request.interactions or (), references))
    if len(encoder.dense_terms) > plan.dense_terms:  # A profile may have counted too few levels.
        columns = read(len(encoder.dense_terms))
    blocks = columns.then(partial(_encode_block, encoder))
    means = _means(encoder, blocks, training)
    deviations = None if plan.spec.standardize else _standard_deviations(encoder, blocks, training, means)
    return Encoded(encoder, blocks, sample, means, deviations)


def reference_levels(plan: Plan, encoder: Encoder) -> dict[str, int]:
    """An unpenalised fit holds one level of each category at zero. A penalised fit keeps them all."""
    if plan.spec.penalised:
        return {}
    chosen = plan.request.reference or {}
    return {
        category.name: position(chosen[category.name], category.levels, "reference", category.name)
        if category.name in chosen
        else 0
        for category in encoder.categories.values()
    }


def _read_block(table: StoredTable, names: Sequence[str], rows: Rows) -> ColumnBlock:
    return ColumnBlock(rows, table.read(names, rows))


def _encode_block(encoder: Encoder, block: ColumnBlock) -> Block:
    rows, columns = block
    dense, codes = encoder.encode_columns(columns, len(rows))
    return Block(dense, codes, rows.actual, rows.weights, rows.folds)


def _means(encoder: Encoder, blocks: Pipeline[Block], training: Rows) -> Floats:
    numbers = encoder.numbers.values()
    if not encoder.products and not any(number.transform for number in numbers):
        return np.array([number.mean for number in numbers])
    return _weighted_mean(lambda dense: dense, blocks, training)


def _standard_deviations(encoder: Encoder, blocks: Pipeline[Block], training: Rows, means: Floats) -> Floats:
    """Indicators count as 1, because their coefficients are reported for the step from 0 to 1."""
    deviations = np.sqrt(_weighted_mean(lambda dense: (dense - means) ** 2, blocks, training))
    deviations[list(encoder.indicators)] = 1.0
    return deviations


def _weighted_mean(of: Callable[[Floats], Floats], blocks: Pipeline[Block], training: Rows) -> Floats:
    weight = len(training) if training.weights is None else training.weights.sum()
    return reduce(np.add, blocks.map(lambda block: weighted_sum(of(block.dense), block.weights) / weight))
