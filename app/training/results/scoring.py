"""Labelled rows are scored here exactly as they would be served."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from app.core.settings import Settings
from app.datasets import parquet
from app.datasets import store as datasets
from app.datasets.schemas import Dataset
from app.training.planning.columns import Columns
from app.training.rows.blocks import Workers, rows_per_block
from app.training.rows.outcomes import read_outcomes
from app.training.rows.scored import ScoredDataset
from app.training.rows.table import Rows, StoredTable
from models.arrays import Floats
from models.errors import Notice, Refusal
from models.evaluation.labelled import Labelled
from models.families.tweedie import Tweedie
from models.features import AnyFeature
from models.features.category import Category
from models.features.columns import Column, concatenated, take
from models.features.number import Number
from models.features.reading import Reader
from models.kinds import Target
from models.labels import affirmative
from models.model import Model
from models.scoring import Scorer, tolerance_notices


class Predicted(NamedTuple):
    """One block of rows gives this."""

    values: Floats
    exposures: Floats
    """These are empty for a model without an exposure."""
    tolerated: dict[tuple[str, str], int]
    """The faults are counted by their code and their input's name."""


@dataclass(frozen=True)
class RowScorer:
    model: Model
    settings: Settings
    workers: Workers
    noun: str
    """Messages call the rows by this noun, such as "test row"."""
    progress: Callable[[float], None] = lambda share: None

    def score_dataset(
        self, dataset: Dataset, targets: Sequence[str], weight: str | None
    ) -> tuple[Rows, Labelled, list[Notice]]:
        """A dataset other than the model's own is scored by reading its cells in the model's formats."""
        data_dir = self.settings.data_dir
        outcomes = ScoredDataset(dataset, data_dir, [self._target(dataset, name) for name in targets])
        features = ScoredDataset(dataset, data_dir, self.model.encoder.inputs)
        warnings = features.notices() + outcomes.notices()
        try:
            rows, left_out = self._read_outcomes(dataset, outcomes, weight)
            found, tolerated = self._collect(self._predict_dataset(features, rows), rows)
        except Refusal as refusal:  # The warnings may name its cause, and a failed job shows none.
            refusal.detail = " ".join([refusal.detail, *(warning.message for warning in warnings)])
            raise
        return rows, found, warnings + left_out + tolerated

    def score(self, table: StoredTable, rows: Rows) -> tuple[Labelled, list[Notice]]:
        """The rows are from the table that the model was trained on."""
        calls = (
            partial(_predict_stored, self.model, table, block) for block in rows.in_blocks(self._block_rows)
        )
        return self._collect(self.workers.run(calls), rows)

    @property
    def _block_rows(self) -> int:
        encoder = self.model.encoder
        return rows_per_block(
            self.settings, max(len(encoder.inputs), len(encoder.dense_terms)) + encoder.basis_entries
        )

    def _target(self, dataset: Dataset, name: str) -> AnyFeature:
        """This feature reads the outcomes: in the model's spelling if it has one, or else the dataset's."""
        spelling = self.model.target_spelling or Columns(dataset).find(name, "target").spelling
        classes = self.model.classes
        if self.model.traits.target is Target.MULTILABEL or affirmative(classes) is not None:
            return Number(name, "boolean", spelling=spelling)
        if all(type(label) in (int, float) for label in classes):
            return Number(name, spelling=spelling)
        return Category(name, tuple(map(str, classes)), (), spelling=spelling)

    def _read_outcomes(
        self, dataset: Dataset, outcomes: ScoredDataset, weight: str | None
    ) -> tuple[Rows, list[Notice]]:
        """The rows are weighted if the dataset has a column named `weight`."""
        targets = [input.name for input in outcomes.inputs]
        blocks = [block.values for block in outcomes.blocks(rows_per_block(self.settings, len(targets)))]
        columns = {name: concatenated([block[name] for block in blocks]) for name in targets}
        if weight is not None and any(column.name == weight for column in dataset.columns):
            columns = (
                parquet.read(datasets.table_path(self.settings.data_dir, dataset.id), [weight]) | columns
            )
        else:
            weight = None
        spelling = outcomes.inputs[0].spelling
        model = self.model
        rows, notices = read_outcomes(
            columns, model.traits.target, targets, model.classes, weight, self.noun, spelling
        )
        if isinstance(model.family, Tweedie) and not model.family.can_have(least := float(rows.actual.min())):
            message = f"{targets[0]!r} goes down to {least:g}, so a {model.kind} model has no deviance."
            notices.append(Notice("outside_domain", message, tuple(targets)))
        return rows, notices

    def _predict_dataset(self, features: ScoredDataset, rows: Rows) -> Iterator[Predicted]:
        reader = Reader(features.inputs)
        size = self._block_rows
        for index, block in enumerate(features.blocks(size)):
            start = index * size
            here = rows[slice(*rows.at.searchsorted([start, start + size]))]
            if len(here):
                columns = {name: take(column, here.at - start) for name, column in block.values.items()}
                yield _predict(self.model, reader, columns, here)

    def _collect(self, blocks: Iterable[Predicted], rows: Rows) -> tuple[Labelled, list[Notice]]:
        parts: list[Predicted] = []
        tolerated: Counter[tuple[str, str]] = Counter()
        for block in blocks:
            parts.append(block)
            tolerated.update(block.tolerated)
            self.progress(sum(len(part.values) for part in parts) / len(rows))
        exposures = (
            None if self.model.exposure is None else np.concatenate([part.exposures for part in parts])
        )
        found = Labelled(
            np.concatenate([part.values for part in parts]), rows.actual, rows.weights, exposures
        )
        return found, tolerance_notices(tolerated, self.noun)


def _predict_stored(model: Model, table: StoredTable, rows: Rows) -> Predicted:
    reader = Reader(model.encoder.inputs)
    return _predict(model, reader, table.read(reader.names, rows), rows)


def _predict(model: Model, reader: Reader, columns: Mapping[str, Column], rows: Rows) -> Predicted:
    scorer = Scorer(model, on_missing="impute", reader=reader)
    reading = reader.columns(columns)
    scores, refused, tolerated = scorer.score(reading)
    if refused:
        fault = refused[0]
        row = int(fault.rows[0])
        raise Refusal(fault.code, f"In row {rows.at[row] + 1:,}, {fault.describe(row)}")
    exposures = np.empty(0)
    if model.exposure is not None:
        exposures = np.nan_to_num(reading.cells[:, -1], nan=reader.inputs[-1].fill)
    counts = {(str(fault.code), fault.input.name): len(fault.rows) for fault in tolerated}
    return Predicted(model.predict(scores), exposures, counts)
