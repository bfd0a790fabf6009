"""The training job: plan, prepare, fit, assess, report."""

from app.core import files
from app.core.ids import new_id
from app.jobs.task import Outcome, Task
from app.registry import store
from app.training.assessment import assess
from app.training.cluster import cluster
from app.training.held_out import HeldOutScorer
from app.training.pieces import threads
from app.training.plan import make_plan
from app.training.prepare import prepare
from app.training.report import as_model, as_report
from app.training.schemas import TrainingRequest
from models.fitting.fit import fit


def train(task: Task) -> Outcome:
    settings, scheduler = task.settings, task.settings.dask_scheduler
    with task.database.read() as connection:
        plan = make_plan(connection, settings, TrainingRequest(**task.request))
    with cluster(scheduler, settings.dask_timeout_seconds) if scheduler else threads() as workers:
        prepared = prepare(plan, settings, workers)
        task.progress(0.15)
        fitted = fit(prepared.source, prepared.spec, lambda share: task.progress(0.15 + 0.7 * share))
        task.progress(0.85)
        model = as_model(plan, prepared, fitted)
        scorer = HeldOutScorer(model, settings, workers, "test row")
        metrics, notices = assess(plan, prepared, fitted, scorer, task.scratch)
    id, report = new_id("mdl"), as_report(plan, prepared, fitted, model, metrics, notices)
    insertion = store.insertion(id, model, task.created_by, plan.request.name, report)
    return Outcome({"model": id}, [insertion], files.folder(settings, "models", id))
