"""The training job takes a request through each step to a stored model."""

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
from app.training.rows.blocks import threads
from app.training.rows.cluster import cluster
from app.training.rows.encoding import encode, reference_levels
from app.training.rows.splitting import TrainTestSplit, split_rows
from app.training.schemas import TrainingRequest
from models.families.links import DEFAULT_LINK, LINKS
from models.features.encoder import Encoder
from models.fitting.fit import fit
from models.fitting.specification import Specification
from models.kinds import Target
from models.labels import position

_PROGRESS_BEFORE_FIT = 0.15
_PROGRESS_OF_FIT = 0.7
"""Reading the rows and fitting take roughly these shares of a job's time. Scoring takes the rest."""


def train(task: Task) -> Outcome:
    settings = task.settings
    scheduler = settings.dask_scheduler
    with task.database.read() as connection:
        plan = plan_training(connection, settings, TrainingRequest(**task.request))
    with cluster(scheduler, settings.dask_timeout_seconds) if scheduler else threads() as workers:
        split = split_rows(plan, settings)
        encoded = encode(plan, split, settings, workers)
        plan = replace(plan, spec=_complete(plan, split, encoded.encoder))

        def report_progress(share_of_fit: float) -> None:
            task.progress(_PROGRESS_BEFORE_FIT + _PROGRESS_OF_FIT * share_of_fit)

        report_progress(0.0)
        fitted = fit(encoded.source, plan.spec, report_progress)
        report_progress(1.0)
        trained = Trained(plan, split, encoded, fitted)
        scorer = RowScorer(trained.model, settings, workers, "test row")
        metrics, notices = measure_subsets(trained, scorer, task.scratch)
    id = new_id("mdl")
    report = write_report(trained, metrics, notices)
    row = store.trained_row(id, trained.model, task.created_by, plan.request.name, report, task.scratch)
    return Outcome({"model": id}, [store.insertion(row)], files.folder(settings, "models", id))


def _complete(plan: Plan, split: TrainTestSplit, encoder: Encoder) -> Specification:
    """The plan's specification is completed with what only the training rows could tell."""
    request = plan.request
    classes = split.classes
    target = plan.targets[0]
    spec = replace(
        plan.spec,
        family=plan.traits.family(len(classes), LINKS[request.link or DEFAULT_LINK]),
        indicators=encoder.indicators,
        levels=encoder.level_counts,
        reference_levels=tuple(reference_levels(plan, encoder).values()),
        folds=split.folds,
    )
    if plan.traits.target is Target.MULTICLASS and not spec.penalised:
        reference = (request.reference or {}).get(target, classes[0])
        spec = replace(spec, reference_class=position(reference, classes, "reference", target))
    asked = request.class_weight
    if not isinstance(asked, dict):
        return replace(spec, class_weights=asked)
    weights = {position(label, classes, "class_weight", target): weight for label, weight in asked.items()}
    return replace(spec, class_weights=tuple(weights.get(at, 1.0) for at in range(len(classes))))
