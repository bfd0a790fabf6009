"""A fitted model's scores on the training rows, out of fold and on the test rows, and their metrics."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from app.registry import scores
from app.registry.schemas import MetricsByRows
from app.training.marking import Marker
from app.training.plan import Plan
from app.training.prepare import Prepared
from models.arrays import Floats
from models.decision import default_decision
from models.errors import Notice
from models.fitting import fit as fitting
from models.fitting.blocks import Block
from models.fitting.result import Fit
from models.fitting.specification import Specification
from models.labelled import Labelled
from models.metrics import measure
from models.model import Model

_DRAWN_ROWS = 500


def assess(
    plan: Plan, prepared: Prepared, fitted: Fit, marker: Marker, folder: Path
) -> tuple[MetricsByRows, list[Notice]]:
    """Leaves the scores in `folder`, for threshold rules and charts."""
    model, metrics = marker.model, {}
    decision = default_decision(model.kind, model.classes) if model.classes else None

    def keep(part: scores.Part, found: Labelled) -> None:
        scores.save(folder, part, found)
        metrics[part] = measure(found, decision)

    for part, found in _training_scores(prepared, model, fitted):
        keep(part, found)
    test, notices = _test_scores(plan, prepared, marker)
    if test:
        keep("test", test)
    if [input.type for input in model.encoder.inputs] == ["number", "number"]:
        sample = prepared.sample
        whole = np.flatnonzero(~np.isnan(sample.cells).any(axis=1))[:_DRAWN_ROWS]
        scores.save_sample(folder, sample.cells[whole], sample.rows.actual[whole])
    return MetricsByRows.model_validate(metrics), notices


def _training_scores(prepared: Prepared, model: Model, fitted: Fit) -> Iterator[tuple[scores.Part, Labelled]]:
    rows = prepared.division.training
    final, held_out = zip(*prepared.blocks.map(partial(_score, model, fitted, prepared.spec)), strict=True)
    yield "train", Labelled(model.predict(np.concatenate(final)), rows.actual, rows.weights)
    if rows.folds is not None:
        yield "cv", Labelled(model.predict(np.concatenate(held_out)), rows.actual, rows.weights)


def _score(model: Model, fitted: Fit, spec: Specification, block: Block) -> tuple[Floats, Floats | None]:
    """The final scores are the served ones to the last bit, since a rule may set its threshold on one."""
    held_out = None if block.folds is None else fitting.scores(fitted, spec, block)[1]
    return model.weigh(block.dense, block.codes), held_out


def _test_scores(plan: Plan, prepared: Prepared, marker: Marker) -> tuple[Labelled | None, list[Notice]]:
    if plan.test_dataset:
        return marker.mark_dataset(plan.test_dataset, plan.targets, plan.request.sample_weight)[1:]
    rows = prepared.division.test
    return marker.mark(prepared.table, rows) if len(rows) else (None, [])
