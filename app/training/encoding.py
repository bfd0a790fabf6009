"""From the training rows to an encoder, and to the blocks that the solvers sum over."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.training.pieces import Pieces
from app.training.plan import Plan
from app.training.table import Rows, Table
from models import input_statistics
from models.arrays import Floats, Integers
from models.encoder import Encoder
from models.fitting.blocks import Block
from models.inputs import Category, Input
from models.labels import position
from models.products import products
from models.reading import Reader

_SAMPLE_ROWS = 10_000
_SAMPLE_CELLS = 4_000_000


@dataclass(frozen=True)
class Sample:
    """Training rows drawn at random, in a random order: enough for baselines, warnings and drawings."""

    rows: Rows
    cells: Floats


def learn_levels(
    plan: Plan, table: Table, training: Pieces[Rows], check: Callable[[Mapping[str, int]], object]
) -> tuple[Input, ...]:
    """`check` sees the counts of levels as they grow, and stops a column that has too many."""
    categories = [input for input in plan.inputs if isinstance(input, Category)]
    weighed: dict[str, Counter[str | None]] = {category.name: Counter() for category in categories}
    for piece in training.map(partial(_weigh_levels, table, categories)) if categories else ():
        for totals, more in zip(weighed.values(), piece, strict=True):
            totals.update(more)
        check({name: len(totals) for name, totals in weighed.items()})
    return tuple(
        input_statistics.with_levels(input, weighed[input.name]) if isinstance(input, Category) else input
        for input in plan.inputs
    )


def read_cells(table: Table, inputs: Sequence[Input], rows: Rows) -> tuple[Rows, Floats]:
    return rows, Reader(inputs).columns(table.take([input.name for input in inputs], rows)).cells


def learn_encoder(
    plan: Plan, inputs: Sequence[Input], training: Rows, cells: Pieces[tuple[Rows, Floats]]
) -> tuple[Encoder, Sample]:
    size = min(len(training), _SAMPLE_ROWS, _SAMPLE_CELLS // len(inputs))
    drawn = np.random.default_rng(plan.request.seed).choice(len(training), size, replace=False)
    summaries, parts = zip(*cells.map(partial(_summarise, training.at[np.sort(drawn)])), strict=True)
    sample = Sample(training[drawn], np.concatenate(parts)[drawn.argsort().argsort()])
    inputs = input_statistics.with_statistics(inputs, summaries, sample.cells, sample.rows.weights)
    request = plan.request
    return Encoder(
        inputs, products(inputs, request.degree, request.interactions or (), bases(plan, inputs))
    ), sample


def bases(plan: Plan, inputs: Sequence[Input]) -> dict[str, int]:
    """The level of each category that the fit holds at zero. A penalised fit has none."""
    chosen = plan.request.reference or {}
    return {
        input.name: position(chosen[input.name], input.levels, "reference", input.name)
        if input.name in chosen
        else 0
        for input in inputs
        if isinstance(input, Category) and plan.spec.penalty == "none"
    }


def encode(encoder: Encoder, piece: tuple[Rows, Floats]) -> Block:
    rows, cells = piece
    return Block(*encoder.encode(cells), rows.actual, rows.weights, rows.folds)


def _weigh_levels(table: Table, categories: Sequence[Category], rows: Rows) -> list[Counter[str | None]]:
    columns = table.take([category.name for category in categories], rows)
    return [
        input_statistics.weigh_levels(category, columns[category.name], rows.weights)
        for category in categories
    ]


def _summarise(sampled: Integers, piece: tuple[Rows, Floats]) -> tuple[input_statistics.Summary, Floats]:
    rows, cells = piece
    here = sampled[sampled.searchsorted(rows.at[0]) : sampled.searchsorted(rows.at[-1], "right")]
    return input_statistics.summarise(cells, rows.weights), cells[rows.at.searchsorted(here)]
