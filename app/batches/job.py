"""The batch job scores a dataset block by block. Each row gets a prediction, or the reason it has none."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import orjson
import polars as pl

from app.batches.results import AnsweredBlock, write_results
from app.core import files
from app.core.errors import not_found
from app.core.settings import Settings
from app.datasets import store as datasets
from app.deployments import store
from app.jobs.task import Outcome, Task
from app.registry import store as registry
from app.training.rows.blocks import rows_per_block
from app.training.rows.scored import ScoredDataset
from models.decisions.policies.base import UNDECIDED, Policy, Verdicts
from models.features.reading import Reader
from models.model import Model
from models.prediction import Prediction, predict
from models.scoring import Fault, Scorer, tolerance_notices

_MIN_ROW_GROUP = 1024
"""However wide a table is, Parquet holds it in groups of at least this many rows, each decoded whole."""


def score_batch(task: Task) -> Outcome:
    request = task.request
    with task.database.read() as connection:
        current = store.current(connection, request["deployment"])
        if current.id != request["deployment_id"]:
            # The deployment was deleted after this job was queued, and another has taken its name.
            raise not_found("deployment", current.name)
        stored = store.earlier(connection, current, request["revision"])
        model = registry.load(connection, stored.serving.model)
        dataset = datasets.get(connection, request["dataset"])
    scored = ScoredDataset(dataset, task.settings.data_dir, model.encoder.inputs)
    scorer = Scorer(model, stored.on_missing, stored.on_unseen, Reader(scored.inputs))
    size = _block_size(task.settings, len(dataset.columns), model)
    read_differently = set(scored.read_differently())
    policy = stored.serving.policy
    errors = 0
    tolerated: Counter[tuple[str, str]] = Counter()

    def answers() -> Iterator[AnsweredBlock]:
        nonlocal errors
        for done, block in enumerate(scored.blocks(size)):
            task.progress(done * size / dataset.rows)
            prediction = predict(scorer, policy, scorer.reader.columns(block.values))
            reasons = _errors(len(prediction.predicted), prediction.refused)
            errors += reasons.count()
            for fault in prediction.tolerated:
                tolerated[fault.code, fault.input.name] += len(fault.rows)
            as_written = {
                name: cells.as_text() for name, cells in block.cells.items() if name in read_differently
            }
            yield AnsweredBlock(_answers(policy, prediction, reasons), as_written)

    write_results(task.scratch, datasets.table_path(task.settings.data_dir, dataset.id), dataset, answers())
    warnings = list(map(asdict, [*scored.notices(), *tolerance_notices(tolerated)]))
    threshold = policy and policy.shown_threshold
    result = {"model": stored.serving.model, "revision": stored.revision, "threshold": threshold}
    result |= {"rows": dataset.rows, "errors": errors, "warnings": warnings}
    return Outcome(result, folder=files.folder(task.settings, "jobs", task.id))


def _block_size(settings: Settings, columns: int, model: Model) -> int:
    """A block is no smaller than a row group, unless the columns that scoring adds would not fit."""
    added = len(model.encoder.products) + model.encoder.basis_entries + len(model.classes) + 1
    smallest = min(_MIN_ROW_GROUP, rows_per_block(settings, added))
    return max(rows_per_block(settings, columns + added), smallest)


def _errors(rows: int, refused: Sequence[Fault]) -> pl.Series:
    """Returns the text of each row's first fault. A bad value that many rows hold is described once."""
    texts: list[str | None] = [None]
    codes = np.zeros(rows, np.uint32)
    for fault in reversed(refused):
        code_of_value: dict[object, int] = {}
        for row in fault.rows.tolist():
            value = fault.reading.sent(row, fault.position) if fault.code != "missing_value" else None
            if value not in code_of_value:
                code_of_value[value] = len(texts)
                texts.append(fault.describe(row))
            codes[row] = code_of_value[value]
    return pl.Series("error", texts, pl.String).gather(codes)


def _answers(policy: Policy | None, prediction: Prediction, errors: pl.Series) -> pl.DataFrame:
    """Returns the columns that scoring adds. In a row that has an error, all the others are null."""
    predicted = prediction.predicted
    if policy is None or prediction.verdicts is None:
        columns = {"prediction": pl.Series(predicted)}
    else:
        columns = {"prediction": _predictions(policy, prediction.verdicts)}
        for label, probabilities in zip(policy.classes, predicted.T, strict=True):
            name = label if isinstance(label, str) else orjson.dumps(label).decode()
            columns[f"probability_{name}"] = pl.Series(probabilities)
    return pl.DataFrame(columns).select(pl.when(errors.is_null()).then(pl.all())).with_columns(errors)


def _predictions(policy: Policy, verdicts: Verdicts) -> pl.Series:
    """Returns each row's class, or null if it is undecided. A multilabel row gets a list of labels."""
    labels = pl.Series(policy.classes, strict=False)
    if policy.per_label:
        given = (
            pl.when(pl.Series(on)).then(pl.lit(label)) for label, on in zip(labels, verdicts.T, strict=True)
        )
        return pl.select(pl.concat_list(given).list.drop_nulls().cast(pl.List(labels.dtype))).to_series()
    return labels.gather(pl.Series(verdicts.astype(np.int32)).replace(UNDECIDED, None))
