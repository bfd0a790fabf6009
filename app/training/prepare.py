"""From a plan to what a solver needs: the rows divided, the inputs learnt, and the training rows encoded."""

from dataclasses import dataclass, replace
from functools import partial

from app.core.settings import Settings
from app.datasets import parquet
from app.datasets import store as datasets
from app.training import learning
from app.training.division import Division, deciding_columns, divide
from app.training.limits import check_size
from app.training.pieces import Pieces, Workers
from app.training.plan import Plan
from app.training.table import Rows, Table, rows_per_piece
from models.columns import Column
from models.encoder import Encoder
from models.fitting.blocks import Block
from models.fitting.specification import Specification
from models.products import is_indicator
from models.targets import position


@dataclass(frozen=True)
class Prepared:
    division: Division
    encoder: Encoder
    spec: Specification
    blocks: Pieces[Block]
    sample: learning.Sample
    test: Pieces[tuple[Rows, dict[str, Column]]]
    """As they are in the table: only the finished model reads them."""


def prepare(plan: Plan, settings: Settings, workers: Workers) -> Prepared:
    names = [input.name for input in plan.inputs]
    width = max(len(names), plan.dense_terms)
    held = not settings.dask_scheduler and 8 * width * plan.dataset.rows <= settings.max_in_memory_bytes
    path = datasets.table_path(settings.data_dir, plan.dataset.id)
    table = Table(path, parquet.read(path, [*names, *deciding_columns(plan)]) if held else None)
    division = divide(plan, table.whole(deciding_columns(plan)))

    span = rows_per_piece(settings, width)
    training = Pieces[Rows](division.training.cut(span), workers, held)
    check = partial(check_size, settings, plan.request, plan.spec, plan.inputs, rows=plan.dataset.rows)
    inputs = learning.learn_levels(plan, table, training, check)
    test = Pieces[Rows](division.test.cut(span), workers, held).then(partial(table.take, names))
    cells = training.then(partial(learning.read_cells, table, inputs))
    del table  # Frees the loaded columns before the terms are made.
    encoder, sample = learning.learn_encoder(plan, inputs, division.training, cells)
    blocks = cells.then(partial(learning.encode, encoder))
    return Prepared(division, encoder, _specification(plan, division, encoder), blocks, sample, test)


def _specification(plan: Plan, division: Division, encoder: Encoder) -> Specification:
    """The plan's, with what the training rows have told."""
    request, classes, target = plan.request, division.classes, plan.targets[0]
    spec = replace(
        plan.spec,
        indicators=tuple(
            at for at, term in enumerate(encoder.dense_terms) if is_indicator(term, encoder.inputs)
        ),
        levels=tuple(len(category.levels) for category in encoder.categories.values()),
        reference_levels=tuple(learning.bases(plan, encoder.inputs).values()),
        folds=division.folds,
    )
    if plan.kind == "softmax":
        spec = replace(spec, family="binary" if len(classes) == 2 else "softmax", classes=len(classes))
    if request.reference and target in request.reference and spec.penalty == "none":
        spec = replace(
            spec, reference_class=position(request.reference[target], classes, "reference", target)
        )
    if not isinstance(request.class_weight, dict):
        return replace(spec, class_weights=request.class_weight)
    weights = {
        position(label, classes, "class_weight", target): w for label, w in request.class_weight.items()
    }
    return replace(spec, class_weights=tuple(weights.get(at, 1.0) for at in range(len(classes))))
