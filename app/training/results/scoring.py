"""Scoring a stored table's labelled rows, exactly as they would be served."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.core.settings import Settings
from app.datasets import parquet
from app.datasets import store as datasets
from app.datasets.schemas import Dataset
from app.training.rows.outcomes import read_outcomes
from app.training.rows.pieces import Workers, rows_per_piece
from app.training.rows.table import Rows, Table
from models.arrays import Floats
from models.errors import Notice, Refusal
from models.labelled import Labelled
from models.model import Model
from models.scoring import Scorer, tolerance_notices


@dataclass(frozen=True)
class RowScorer:
    model: Model
    settings: Settings
    workers: Workers
    noun: str
    """What messages call these rows."""
    progress: Callable[[float], None] = lambda share: None

    def score_dataset(
        self, dataset: Dataset, targets: Sequence[str], weight: str | None
    ) -> tuple[Rows, Labelled, list[Notice]]:
        """The rows are weighted if the dataset has a column named `weight`."""
        path = datasets.table_path(self.settings.data_dir, dataset.id)
        weight = weight if any(column.name == weight for column in dataset.columns) else None
        columns = parquet.read(path, [*targets, *([] if weight is None else [weight])])
        rows, left_out = read_outcomes(
            columns, self.model.kind, targets, self.model.classes, weight, self.noun
        )
        scores, notices = self.score(Table(path), rows)
        return rows, scores, left_out + notices

    def score(self, table: Table, rows: Rows) -> tuple[Labelled, list[Notice]]:
        encoder = self.model.encoder
        pieces = rows.cut(rows_per_piece(self.settings, max(len(encoder.inputs), len(encoder.dense_terms))))
        parts: list[Floats] = []
        tolerated: Counter[tuple[str, str]] = Counter()
        for predicted, counts in self.workers.run(
            partial(_predict, self.model, table, piece) for piece in pieces
        ):
            parts.append(predicted)
            tolerated.update(counts)
            self.progress(len(parts) / len(pieces))
        notices = tolerance_notices(tolerated, self.noun)
        return Labelled(np.concatenate(parts), rows.actual, rows.weights), notices


def _predict(model: Model, table: Table, rows: Rows) -> tuple[Floats, dict[tuple[str, str], int]]:
    columns = table.take([input.name for input in model.encoder.inputs], rows)
    scorer = Scorer(model, on_missing="impute")
    scores, refused, tolerated = scorer.score(scorer.reader.columns(columns))
    if refused:
        fault, row = refused[0], int(refused[0].rows[0])
        raise Refusal(fault.code, f"In row {rows.at[row] + 1:,}, {fault.describe(row)}")
    return model.predict(scores), {(fault.code, fault.input.name): len(fault.rows) for fault in tolerated}
