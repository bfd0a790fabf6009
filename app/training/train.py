"""The training job: prepare, fit, score, report."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from app.core import files
from app.core.ids import new_id
from app.jobs.task import Outcome, Task
from app.registry import scores, store
from app.registry.schemas import MetricsByRows, Report
from app.training import report
from app.training.cautions import cautions
from app.training.cluster import cluster
from app.training.marking import Marker
from app.training.pieces import threads
from app.training.plan import Plan, make_plan
from app.training.prepare import Prepared, prepare
from app.training.schemas import TrainingRequest
from models import survey
from models.arrays import Floats
from models.decision import default_decision
from models.errors import Notice
from models.fitting import fit as fitting
from models.fitting.blocks import InMemory
from models.fitting.result import Fit
from models.labelled import Labelled
from models.metrics import Metrics, measure
from models.model import Model

_DRAWN_ROWS = 500


def train(task: Task) -> Outcome:
    settings = task.settings
    with task.database.read() as connection:
        plan = make_plan(connection, settings, TrainingRequest(**task.request))
    address = settings.dask_scheduler
    with cluster(address, settings.dask_timeout_seconds) if address else threads() as workers:
        prepared = prepare(plan, settings, workers)
        task.progress(0.15)
        source = InMemory(prepared.blocks.seeds) if prepared.blocks.held else prepared.blocks
        fitted = fitting.fit(source, prepared.spec, lambda share: task.progress(0.15 + 0.7 * share))
        averages, spreads = _term_moments(prepared)
        model = report.as_model(plan, prepared.division.classes, prepared.encoder, fitted, averages)
        metrics = {
            part: _keep(task, model, part, found) for part, found in _training_scores(prepared, model, fitted)
        }
        task.progress(0.95)
        test, test_notices = _test_scores(plan, prepared, Marker(model, settings, workers, "test row"))
    if test:
        metrics["test"] = _keep(task, model, "test", test)
    division, spec, sample = prepared.division, prepared.spec, prepared.sample
    if [input.type for input in model.encoder.inputs] == ["number", "number"]:
        whole = np.flatnonzero(~np.isnan(sample.cells).any(axis=1))[:_DRAWN_ROWS]
        scores.save_sample(task.scratch, sample.cells[whole], sample.rows.actual[whole])

    found = Report(
        coefficients=report.free_coefficients(model, spec, fitted, spreads),
        request=plan.request.model_dump(),
        fit=report.describe_fit(plan, division, model, spec, fitted, len(test.actual) if test else 0),
        path=report.describe_path(fitted),
        metrics=MetricsByRows(**metrics),
        warnings=[
            *cautions(model, spec, fitted, division.training, sample),
            *plan.notices,
            *division.notices,
            *test_notices,
        ],
    )
    id = new_id("mdl")
    insertion = store.insertion(id, model, task.created_by, plan.request.name, found)
    return Outcome({"model": id}, [insertion], files.folder(settings, "models", id))


def _term_moments(prepared: Prepared) -> tuple[Floats, Floats | None]:
    """Each dense term's training mean and, if the scaler does not hold them, the standard deviations."""
    numbers, spec = prepared.encoder.numbers.values(), prepared.spec
    if spec.standardize and not prepared.encoder.products and not any(input.transform for input in numbers):
        return np.array([input.mean for input in numbers]), None
    means, spreads = survey.mean_and_spread(prepared.blocks.map(survey.moments))
    spreads[list(spec.indicators)] = 1.0
    return means, None if spec.standardize else spreads


def _training_scores(prepared: Prepared, model: Model, fitted: Fit) -> Iterator[tuple[scores.Part, Labelled]]:
    rows = prepared.division.training
    final, held_out = zip(*prepared.blocks.map(partial(fitting.scores, fitted, prepared.spec)), strict=True)
    yield "train", Labelled(model.predict(np.concatenate(final)), rows.actual, rows.weights)
    if rows.folds is not None:
        yield "cv", Labelled(model.predict(np.concatenate(held_out)), rows.actual, rows.weights)


def _test_scores(plan: Plan, prepared: Prepared, marker: Marker) -> tuple[Labelled | None, list[Notice]]:
    if plan.test_dataset:
        return marker.mark_dataset(plan.test_dataset, plan.targets, plan.request.sample_weight)[1:]
    rows = prepared.division.test
    return marker.mark(prepared.table, rows) if len(rows) else (None, [])


def _keep(task: Task, model: Model, part: scores.Part, found: Labelled) -> Metrics:
    scores.save(task.scratch, part, found)
    return measure(found, default_decision(model.kind, model.classes) if model.classes else None)
