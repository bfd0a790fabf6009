"""The evaluation job measures a stored model on labelled rows, as a whole and by the levels of a column."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import numpy as np

from app.core import files
from app.datasets import store as datasets
from app.jobs.task import Outcome, Task
from app.registry import scores
from app.training.planning.columns import Columns
from app.training.planning.evaluation import EvaluationPlan, plan_evaluation
from app.training.results.scoring import RowScorer
from app.training.rows.blocks import threads
from app.training.rows.table import StoredTable
from app.training.schemas import EvaluationRequest
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import measure_model
from models.features.columns import Column, coded


def evaluate(task: Task) -> Outcome:
    settings = task.settings
    fields = dict(task.request)
    id = fields.pop("model")
    request = EvaluationRequest(**fields)
    with task.database.read() as connection:
        plan = plan_evaluation(connection, id, request)
    with threads() as workers:
        scorer = RowScorer(plan.model, settings, workers, "row", task.progress)
        rows, found, notices = scorer.score_dataset(plan.dataset, plan.targets, plan.weight)
    scores.save(task.scratch, "evaluation", found)
    result = {
        "model": id,
        "metrics": asdict(measure_model(found, plan.model.family, plan.policy)),
        "warnings": list(map(asdict, notices)),
    }
    if request.by is not None:
        table = StoredTable(datasets.table_path(settings.data_dir, plan.dataset.id))
        result["by"] = list(_by_level(plan, request.by, table.read([request.by], rows)[request.by], found))
    return Outcome(result, folder=files.folder(settings, "jobs", task.id))


def _by_level(plan: EvaluationPlan, name: str, column: Column, found: Labelled) -> Iterator[dict[str, Any]]:
    """The levels come in sort order, with the missing one last."""
    codes, values = coded(column)
    members = np.split(
        np.argsort(codes, kind="stable"), np.bincount(codes, minlength=len(values)).cumsum()[:-1]
    )
    levels: list[tuple[Any, Any]] = [
        (value, at) for value, at in zip(values, members, strict=True) if len(at)
    ]
    dated = Columns(plan.dataset).find(name, "by").type == "datetime"
    for level, at in sorted(levels, key=lambda pair: (pair[0] is None, pair[0])):
        shown = (
            datetime.fromisoformat(level).replace(tzinfo=UTC).isoformat()
            if dated and level is not None
            else level
        )
        yield {
            "level": shown,
            "metrics": asdict(measure_model(found.take(at), plan.model.family, plan.policy)),
        }
