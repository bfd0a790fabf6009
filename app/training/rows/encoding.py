"""An encoder makes the training rows into the blocks of terms that the solvers sum over."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from app.core.settings import Settings
from app.training.planning.limits import check_size
from app.training.planning.training import Plan
from app.training.rows.blocks import Pipeline, Workers, fits_in_memory, rows_per_block
from app.training.rows.learning import ColumnBlock, learn_features
from app.training.rows.splitting import TrainTestSplit
from app.training.rows.table import Rows, StoredTable
from models.arrays import Floats, weighted_sum
from models.errors import Refusal
from models.features.encoder import Encoder
from models.fitting.data.blocks import Block, BlockSource, InMemory

_CELLS_PER_BASIS_ENTRY = 2
"""An entry of the basis is a value and a column, in a matrix that is not always full."""


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    blocks: Pipeline[Block]
    means: Floats
    """Each dense and basis term has this mean over the training rows."""
    standard_deviations: Floats | None
    """The terms' deviations are found only if the fit does not standardise. Otherwise the scaler has them."""

    @property
    def source(self) -> BlockSource:
        return InMemory(self.blocks.items) if self.blocks.in_memory else self.blocks


class TrainingRows:
    """Making one of these reads the rows once, for the features to learn from."""

    def __init__(self, plan: Plan, split: TrainTestSplit, settings: Settings, workers: Workers) -> None:
        self._plan = plan
        self._split = split
        self._settings = settings
        self._workers = workers
        self.columns = self._read(plan.dense_terms)
        check = partial(check_size, settings, plan.request, plan.spec, plan.inputs, rows=plan.dataset.rows)
        self.features, self.sample = learn_features(plan, self.columns, split.training, check)

    def encode(self, encoder: Encoder) -> Encoded:
        if not encoder.width:
            message = (
                "No two training texts share a word, so there is nothing to learn from. Add rows or inputs."
            )
            raise Refusal("no_features", message)
        cells_per_row = len(encoder.dense_terms) + _CELLS_PER_BASIS_ENTRY * encoder.basis_entries
        # Encoding uses up the columns that are in memory, and their blocks may be too long for wider rows.
        if cells_per_row > self._plan.dense_terms or not self.columns.items:
            self.columns = self._read(cells_per_row + len(encoder.categories))
        blocks = self.columns.then(partial(_encode_block, encoder))
        means = self._means(encoder, blocks)
        if self._plan.spec.standardize:
            return Encoded(encoder, blocks, means, None)
        dense_means = means[: len(encoder.dense_terms)]
        deviations = np.sqrt(self._mean(partial(_squared_deviations, dense_means), blocks))
        # An indicator's coefficient is reported for the step from 0 to 1.
        deviations[list(encoder.indicators)] = 1.0
        return Encoded(encoder, blocks, means, deviations)

    def _read(self, cells_per_row: int) -> Pipeline[ColumnBlock]:
        inputs = self._plan.inputs
        width = max(len(inputs), cells_per_row)
        in_memory = fits_in_memory(self._settings, self._plan.dataset.rows * width)
        blocks = self._split.training.in_blocks(rows_per_block(self._settings, width))
        read = partial(_read_block, self._split.table, [input.name for input in inputs])
        return Pipeline[Rows](blocks, self._workers, in_memory).then(read)

    def _means(self, encoder: Encoder, blocks: Pipeline[Block]) -> Floats:
        numbers = encoder.numbers.values()
        if encoder.first_level == len(numbers) and not any(number.transform for number in numbers):
            return np.array([number.mean for number in numbers])
        return self._mean(_term_sums, blocks)

    def _mean(self, total_of: Callable[[Block], Floats], blocks: Pipeline[Block]) -> Floats:
        return np.asarray(reduce(np.add, blocks.map(total_of)) / self._split.training.weight)


def _read_block(table: StoredTable, names: Sequence[str], rows: Rows) -> ColumnBlock:
    return ColumnBlock(rows, table.read(names, rows))


def _encode_block(encoder: Encoder, block: ColumnBlock) -> Block:
    rows, columns = block
    dense, codes, basis = encoder.encode_columns(columns, len(rows))
    return Block(dense, codes, rows.actual, rows.weights, rows.folds, basis)


def _term_sums(block: Block) -> Floats:
    dense = weighted_sum(block.dense, block.weights)
    if block.basis is None:
        return dense
    return np.append(
        dense, (np.ones(len(block.dense)) if block.weights is None else block.weights) @ block.basis
    )


def _squared_deviations(means: Floats, block: Block) -> Floats:
    return weighted_sum((block.dense - means) ** 2, block.weights)
