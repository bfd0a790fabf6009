"""Scoring labelled rows that the model was not fitted on, exactly as it would be served."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from app.core.settings import Settings
from app.datasets import store as datasets
from app.datasets.schemas import Dataset
from app.training.outcomes import read_outcomes
from app.training.pieces import Pieces, Workers
from app.training.table import Rows, Table, rows_per_piece
from models.arrays import Floats
from models.columns import Column
from models.errors import Notice, Refusal
from models.labelled import Labelled
from models.model import Model
from models.scoring import Scorer

_TOLERATED = {
    "missing_value": "{name!r}, never missing in training, was filled in for {count:,} of the {noun}s.",
    "unseen_level": "{name!r} has a level unseen in training in {count:,} of the {noun}s, scored as average.",
}


def mark_dataset(
    model: Model,
    dataset: Dataset,
    targets: Sequence[str],
    weight: str | None,
    settings: Settings,
    workers: Workers,
    noun: str,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[Rows, Labelled, list[Notice]]:
    """The rows are weighted if the dataset has a column named `weight`."""
    table = Table(datasets.table_path(settings.data_dir, dataset.id))
    weight = weight if any(column.name == weight for column in dataset.columns) else None
    columns = table.whole([*targets, *([] if weight is None else [weight])])
    rows, left_out = read_outcomes(columns, model.kind, targets, model.classes, weight, noun)
    seeds = rows.cut(rows_per_piece(settings, len(model.encoder.inputs) + len(model.encoder.products)))
    pieces = Pieces(seeds, workers, held=False).then(
        partial(table.take, [i.name for i in model.encoder.inputs])
    )
    scores, notices = mark(model, rows, pieces, noun, progress)
    return rows, scores, left_out + notices


def mark(
    model: Model,
    rows: Rows,
    pieces: Pieces[tuple[Rows, dict[str, Column]]],
    noun: str,
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[Labelled, list[Notice]]:
    parts: list[Floats] = []
    tolerated: Counter[tuple[str, str]] = Counter()
    for predicted, counts in pieces.map(partial(_predict, model)):
        parts.append(predicted)
        tolerated.update(counts)
        progress(len(parts) / len(pieces.seeds))
    notices = [
        Notice(code, _TOLERATED[code].format(name=name, count=count, noun=noun), (name,))
        for (code, name), count in tolerated.items()
    ]
    return Labelled(np.concatenate(parts), rows.actual, rows.weights), notices


def _predict(
    model: Model, piece: tuple[Rows, dict[str, Column]]
) -> tuple[Floats, dict[tuple[str, str], int]]:
    rows, columns = piece
    scorer = Scorer(model, on_missing="impute")
    scores, refused, tolerated = scorer.score(scorer.reader.columns(columns))
    if refused:
        fault, row = refused[0], int(refused[0].rows[0])
        raise Refusal(fault.code, f"In row {rows.at[row] + 1:,}, {fault.describe(row)}")
    return model.predict(scores), {(fault.code, fault.input.name): len(fault.rows) for fault in tolerated}
