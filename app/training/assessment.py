"""A fitted model's scores on the training rows, out of fold and on the test rows, and their metrics."""

from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from app.registry import scores
from app.registry.schemas import MetricsByRows, Rows
from app.training.held_out import HeldOutScorer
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
    plan: Plan, prepared: Prepared, fitted: Fit, scorer: HeldOutScorer, folder: Path
) -> tuple[MetricsByRows, list[Notice]]:
    """Leaves the scores in `folder`, for threshold rules and charts."""
    model = scorer.model
    _save_training_scores(prepared, model, fitted, folder)
    notices = _save_test_scores(plan, prepared, scorer, folder)
    # Read back one at a time, because ranking many rows takes several times their own memory.
    decision = default_decision(model.kind, model.classes) if model.classes else None
    stored = ((part, scores.load(folder, part)) for part in get_args(Rows))
    metrics = {part: measure(found, decision) for part, found in stored if found}
    if [input.type for input in model.encoder.inputs] == ["number", "number"]:
        sample = prepared.sample
        whole = np.flatnonzero(~np.isnan(sample.cells).any(axis=1))[:_DRAWN_ROWS]
        scores.save_sample(folder, sample.cells[whole], sample.rows.actual[whole])
    return MetricsByRows.model_validate(metrics), notices


def _save_training_scores(prepared: Prepared, model: Model, fitted: Fit, folder: Path) -> None:
    rows = prepared.division.training
    final, held_out = zip(*prepared.blocks.map(partial(_predict, model, fitted, prepared.spec)), strict=True)
    scores.save(folder, "train", Labelled(np.concatenate(final), rows.actual, rows.weights))
    if rows.folds is not None:
        scores.save(folder, "cv", Labelled(np.concatenate(held_out), rows.actual, rows.weights))


def _predict(model: Model, fitted: Fit, spec: Specification, block: Block) -> tuple[Floats, Floats | None]:
    """The final scores are the served ones to the last bit, since a rule may set its threshold on one."""
    held_out = None if block.folds is None else fitting.held_out_scores(fitted, spec, block)
    final = model.predict(model.weigh(block.dense, block.codes))
    return final, None if held_out is None else model.predict(held_out)


def _save_test_scores(plan: Plan, prepared: Prepared, scorer: HeldOutScorer, folder: Path) -> list[Notice]:
    if plan.test_dataset:
        _, found, notices = scorer.score_dataset(plan.test_dataset, plan.targets, plan.request.sample_weight)
    elif len(prepared.division.test):
        found, notices = scorer.score(prepared.table, prepared.division.test)
    else:
        return []
    scores.save(folder, "test", found)
    return notices
