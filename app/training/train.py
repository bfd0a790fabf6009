"""The training job takes a request through each step to a stored model."""

from collections.abc import Callable
from pathlib import Path

from app.core import files
from app.core.ids import new_id
from app.core.settings import Settings
from app.jobs.task import Outcome, Task
from app.registry import store
from app.training.planning.training import Plan, plan_training, refit_request
from app.training.results.metrics import measure_subsets
from app.training.results.report import Measured, write_report
from app.training.results.scoring import RowScorer
from app.training.results.trained import Trained
from app.training.rows.blocks import Workers, threads
from app.training.rows.cluster import cluster
from app.training.rows.encoding import TrainingRows
from app.training.rows.splitting import split_rows
from app.training.rows.union import table_of
from app.training.schemas import TrainingRequest
from app.training.terms.auto import fit_auto
from app.training.terms.linear import fit_linear
from models.labels import Label

_FITTERS = {"linear": fit_linear, "auto": fit_auto}
_PROGRESS_BEFORE_FIT = 0.15
_PROGRESS_OF_FIT = 0.7
"""Reading the rows and fitting take roughly these shares of a job's time. Scoring takes the rest."""


def train(task: Task) -> Outcome:
    settings = task.settings
    scheduler = settings.dask_scheduler
    with task.database.read() as connection:
        plan = plan_training(connection, settings, TrainingRequest(**task.request))
    fits = 1 + plan.request.refit

    def progress_of(fit: int) -> Callable[[float], None]:
        return lambda share: task.progress(_PROGRESS_BEFORE_FIT + _PROGRESS_OF_FIT * (fit + share) / fits)

    with cluster(scheduler, settings.dask_timeout_seconds) if scheduler else threads() as workers:
        with table_of(plan, settings.data_dir, task.scratch) as table:
            trained = _fit(plan, table, settings, workers, progress_of(0))
            scorer = RowScorer(trained.model, settings, workers, "test row")
            measured = Measured.of(trained, *measure_subsets(trained, scorer, task.scratch))
        if plan.request.refit and measured.metrics.test:
            request = refit_request(plan, trained.fitted.strength)
            classes = trained.split.classes
            del trained  # Its blocks may fill the memory that the next ones need.
            with task.database.read() as connection:
                whole = plan_training(connection, settings, request)
            with table_of(whole, settings.data_dir, task.scratch) as table:
                trained = _fit(whole, table, settings, workers, progress_of(1), classes)
    id = new_id("mdl")
    report = write_report(trained, measured)
    row = store.trained_row(id, trained.model, task.created_by, plan.request.name, report, task.scratch)
    return Outcome({"model": id}, [store.insertion(row)], files.folder(settings, "models", id))


def _fit(
    plan: Plan,
    table: Path,
    settings: Settings,
    workers: Workers,
    progress: Callable[[float], None],
    classes: tuple[Label, ...] | None = None,
) -> Trained:
    """A refit is given the `classes` of the first fit, whose stored scores must go on describing it."""
    split = split_rows(plan, table, settings, classes)
    rows = TrainingRows(plan, split, settings, workers)
    progress(0.0)
    trained = _FITTERS[plan.request.terms](plan, split, rows, progress)
    progress(1.0)
    return trained
