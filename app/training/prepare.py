"""From a plan to what a solver needs: the rows divided, the inputs learnt, and the training rows encoded."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from app.core.settings import Settings
from app.datasets import parquet
from app.datasets import store as datasets
from app.training import encoding
from app.training.limits import check_size
from app.training.pieces import Pieces, Workers
from app.training.plan import Plan
from app.training.splitting import Division, deciding_columns, divide
from app.training.table import Rows, Table, rows_per_piece
from models import input_statistics
from models.arrays import Floats
from models.encoder import Encoder
from models.fitting.blocks import Block, InMemory, Source
from models.fitting.specification import Specification
from models.inputs import Category
from models.labels import position
from models.products import is_indicator


@dataclass(frozen=True)
class Prepared:
    table: Table
    division: Division
    encoder: Encoder
    spec: Specification
    blocks: Pieces[Block]
    sample: encoding.Sample
    averages: Floats
    """Each dense term's training mean."""
    spreads: Floats | None
    """Their standard deviations, if the scaler will not hold them."""

    @property
    def source(self) -> Source:
        return InMemory(self.blocks.seeds) if self.blocks.held else self.blocks


def prepare(plan: Plan, settings: Settings, workers: Workers) -> Prepared:
    table, division = _open(plan, settings)

    def pieces(width: int) -> Pieces[Rows]:
        held = _may_hold(settings, plan.dataset.rows * width)
        return Pieces(division.training.cut(rows_per_piece(settings, width)), workers, held)

    check = partial(check_size, settings, plan.request, plan.spec, plan.inputs, rows=plan.dataset.rows)
    inputs = encoding.learn_levels(plan, table, pieces(len(plan.inputs)), check)
    terms = check({input.name: len(input.levels) for input in inputs if isinstance(input, Category)})
    cells = pieces(max(len(inputs), terms)).then(partial(encoding.read_cells, table, inputs))
    encoder, sample = encoding.learn_encoder(plan, inputs, division.training, cells)
    blocks = cells.then(partial(encoding.encode, encoder))
    spec = _specification(plan, division, encoder)
    return Prepared(table, division, encoder, spec, blocks, sample, *_moments(encoder, spec, blocks))


def _open(plan: Plan, settings: Settings) -> tuple[Table, Division]:
    rows, width = plan.dataset.rows, len(plan.inputs)
    # Text is slow to read and small to keep. Numbers are the reverse, unless they are few.
    few = rows <= rows_per_piece(settings, width)
    worth_keeping = [input.name for input in plan.inputs if few or isinstance(input, Category)]
    kept = worth_keeping if _may_hold(settings, rows * width) else []
    path = datasets.table_path(settings.data_dir, plan.dataset.id)
    columns = parquet.read(path, [*kept, *deciding_columns(plan)])
    return Table(path, {name: columns[name] for name in kept}), divide(plan, columns)


def _may_hold(settings: Settings, cells: int) -> bool:
    """A solver may copy what is held, and needs room of its own."""
    room = min(settings.max_in_memory_bytes, settings.job_memory_bytes // 4)
    return not settings.dask_scheduler and 8 * cells <= room


def _moments(encoder: Encoder, spec: Specification, blocks: Pieces[Block]) -> tuple[Floats, Floats | None]:
    """Plain, standardised numbers need no pass of their own."""
    numbers = encoder.numbers.values()
    if spec.standardize and not encoder.products and not any(input.transform for input in numbers):
        return np.array([input.mean for input in numbers]), None
    means, spreads = input_statistics.mean_and_spread(blocks.map(input_statistics.moments))
    spreads[list(spec.indicators)] = 1.0
    return means, None if spec.standardize else spreads


def _specification(plan: Plan, division: Division, encoder: Encoder) -> Specification:
    """The plan's, with what the training rows have told."""
    request, classes, target = plan.request, division.classes, plan.targets[0]
    indicators = [at for at, term in enumerate(encoder.dense_terms) if is_indicator(term, encoder.inputs)]
    spec = replace(
        plan.spec,
        indicators=tuple(indicators),
        levels=tuple(len(category.levels) for category in encoder.categories.values()),
        reference_levels=tuple(encoding.bases(plan, encoder.inputs).values()),
        folds=division.folds,
    )
    if plan.kind == "softmax":
        base = (request.reference or {}).get(target, classes[0]) if spec.penalty == "none" else classes[0]
        spec = replace(spec, family="binary" if len(classes) == 2 else "softmax", classes=len(classes))
        spec = replace(spec, reference_class=position(base, classes, "reference", target))
    asked = request.class_weight
    if not isinstance(asked, dict):
        return replace(spec, class_weights=asked)
    weights = {position(label, classes, "class_weight", target): weight for label, weight in asked.items()}
    return replace(spec, class_weights=tuple(weights.get(at, 1.0) for at in range(len(classes))))
