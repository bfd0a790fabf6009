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
from models.encoder import Encoder
from models.fitting.blocks import Block
from models.fitting.specification import Specification
from models.inputs import Category
from models.products import is_indicator
from models.targets import position


@dataclass(frozen=True)
class Prepared:
    division: Division
    encoder: Encoder
    spec: Specification
    blocks: Pieces[Block]
    sample: learning.Sample
    table: Table


def prepare(plan: Plan, settings: Settings, workers: Workers) -> Prepared:
    width = max(len(plan.inputs), plan.dense_terms)
    span = rows_per_piece(settings, width)
    held = not settings.dask_scheduler and 8 * width * plan.dataset.rows <= settings.max_in_memory_bytes
    # Text is slow to read and small to keep. Numbers are the reverse, unless they are few.
    kept = [i.name for i in plan.inputs if held and (isinstance(i, Category) or plan.dataset.rows <= span)]
    path = datasets.table_path(settings.data_dir, plan.dataset.id)
    columns = parquet.read(path, [*kept, *deciding_columns(plan)])
    division, table = divide(plan, columns), Table(path, {name: columns[name] for name in kept})

    training = Pieces[Rows](division.training.cut(span), workers, held)
    check = partial(check_size, settings, plan.request, plan.spec, plan.inputs, rows=plan.dataset.rows)
    inputs = learning.learn_levels(plan, table, training, check)
    cells = training.then(partial(learning.read_cells, table, inputs))
    encoder, sample = learning.learn_encoder(plan, inputs, division.training, cells)
    blocks = cells.then(partial(learning.encode, encoder))
    return Prepared(division, encoder, _specification(plan, division, encoder), blocks, sample, table)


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
