"""The calibration job takes a model and new outcomes through each step to a new, stored model."""

from pathlib import Path

import orjson

from app.calibration import outcomes
from app.calibration.line import Line, ScoredRows, calibration_line, out_of_fold_scores, with_one_score
from app.calibration.planning import FeedbackPlan, plan_calibration
from app.calibration.report import Calibrated, write_report
from app.calibration.schemas import CalibrationRequest
from app.core import files
from app.core.ids import new_id
from app.jobs.task import Outcome, Task
from app.registry import scores, store
from app.registry.describing import describe
from app.registry.schemas import MetricsBySubset, ModelDocument, Subset
from models.arrays import Floats
from models.errors import Notice
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import Metrics, measure
from models.kinds import default_policy
from models.model import Model

_ROUNDING_MARGIN = 1e-11
"""A rule may set its threshold on a stored training score, which the served score must then reach.
The two are rounded differently, so the stored one is lowered by this much."""


def calibrate(task: Task) -> Outcome:
    fields = dict(task.request)
    original_id = fields.pop("model")
    request = CalibrationRequest(**fields)
    with task.database.read() as connection:
        plan = plan_calibration(connection, original_id, request)
        original = with_one_score(store.load(connection, original_id))
        document = ModelDocument(**orjson.loads(b"".join(describe(connection, task.settings, original_id))))
    notices: list[Notice] = []
    if isinstance(plan, FeedbackPlan):
        rows = outcomes.from_feedback(task, plan, original_id)
    else:
        rows, notices = outcomes.from_dataset(task, plan)
    line = calibration_line(rows, original)
    model = line.applied_to(original)
    metrics = _measure_subsets(model, line, rows, task.scratch)
    if sample := scores.load_sample(files.folder(task.settings, "models", original_id)):
        scores.save_sample(task.scratch, *sample)
    report = write_report(Calibrated(document, request, rows, line, model), metrics, notices)
    id = new_id("mdl")
    name = request.name or (document.name and f"{document.name}, calibrated")
    row = store.trained_row(id, model, task.created_by, name, report, task.scratch)
    return Outcome({"model": id}, [store.insertion(row)], files.folder(task.settings, "models", id))


def _measure_subsets(model: Model, line: Line, rows: ScoredRows, folder: Path) -> MetricsBySubset:
    """The scores are saved in `folder`, for threshold rules and charts."""

    def keep(subset: Subset, calibrated: Floats) -> Metrics:
        found = Labelled(model.predict(calibrated[:, None]), rows.actual, rows.weights)
        scores.save(folder, subset, found)
        return measure(found, default_policy(model.kind, model.classes))

    return MetricsBySubset(
        train=keep("train", line(rows.scores) - _ROUNDING_MARGIN),
        cv=keep("cv", out_of_fold_scores(rows, model.family)),
    )
