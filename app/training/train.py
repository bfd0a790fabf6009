"""The training job, from a request to a stored model."""

from dataclasses import replace

from app.core import files
from app.core.ids import new_id
from app.jobs.task import Outcome, Task
from app.registry import store
from app.training.planning.training import Plan, plan_training
from app.training.results.metrics import measure_subsets
from app.training.results.report import write_report
from app.training.results.scoring import RowScorer
from app.training.results.trained import Trained
from app.training.rows.cluster import cluster
from app.training.rows.division import Division, divide
from app.training.rows.encoding import base_levels, encode
from app.training.rows.pieces import threads
from app.training.schemas import TrainingRequest
from models.features.encoder import Encoder
from models.fitting.fit import fit
from models.fitting.specification import Specification
from models.labels import position
from models.model import family_of


def train(task: Task) -> Outcome:
    settings, scheduler = task.settings, task.settings.dask_scheduler
    with task.database.read() as connection:
        plan = plan_training(connection, settings, TrainingRequest(**task.request))
    with cluster(scheduler, settings.dask_timeout_seconds) if scheduler else threads() as workers:
        division = divide(plan, settings)
        encoded = encode(plan, division, settings, workers)
        plan = replace(plan, spec=_complete(plan, division, encoded.encoder))
        task.progress(0.15)
        fitted = fit(encoded.source, plan.spec, lambda share: task.progress(0.15 + 0.7 * share))
        task.progress(0.85)
        trained = Trained(plan, division, encoded, fitted)
        scorer = RowScorer(trained.model, settings, workers, "test row")
        metrics, notices = measure_subsets(trained, scorer, task.scratch)
    id, report = new_id("mdl"), write_report(trained, metrics, notices)
    row = store.trained_row(id, trained.model, task.created_by, plan.request.name, report, task.scratch)
    return Outcome({"model": id}, [store.insertion(row)], files.folder(settings, "models", id))


def _complete(plan: Plan, division: Division, encoder: Encoder) -> Specification:
    """The plan's specification, with what only the training rows could tell."""
    request, classes, target = plan.request, division.classes, plan.targets[0]
    spec = replace(
        plan.spec,
        indicators=encoder.indicators,
        levels=tuple(len(category.levels) for category in encoder.categories.values()),
        reference_levels=tuple(base_levels(plan, encoder.inputs).values()),
        folds=division.folds,
    )
    if plan.kind == "softmax":
        base = classes[0] if spec.penalised else (request.reference or {}).get(target, classes[0])
        spec = replace(spec, family=family_of(plan.kind, len(classes), "logit"))
        spec = replace(spec, reference_class=position(base, classes, "reference", target))
    asked = request.class_weight
    if not isinstance(asked, dict):
        return replace(spec, class_weights=asked)
    weights = {position(label, classes, "class_weight", target): weight for label, weight in asked.items()}
    return replace(spec, class_weights=tuple(weights.get(at, 1.0) for at in range(len(classes))))
