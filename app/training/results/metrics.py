"""A new model is scored and measured on the training rows, out of fold, and on the test rows."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from app.registry import scores
from app.registry.schemas import MetricsBySubset, Subset
from app.training.results.scoring import RowScorer
from app.training.results.trained import Trained
from app.training.rows.outcomes import left_out
from models.arrays import Floats
from models.errors import Notice
from models.evaluation.labelled import Labelled
from models.evaluation.metrics import Metrics, measure_model
from models.features.encoder import Terms
from models.fitting.fit import held_out_scores
from models.kinds import default_policy

_DRAWN_ROWS = 500
"""More points than this would hide the decision boundary that they are drawn over."""


def measure_subsets(
    trained: Trained, scorer: RowScorer, folder: Path
) -> tuple[MetricsBySubset, list[Notice]]:
    """The scores are saved in `folder`, for threshold rules and charts."""
    model = trained.model
    policy = default_policy(model.kind, model.classes)

    def keep(subset: Subset, found: Labelled) -> Metrics:
        with ThreadPoolExecutor(1) as meanwhile:
            saving = meanwhile.submit(scores.save, folder, subset, found)
            metrics = measure_model(found, model.family, policy)
            saving.result()
        return metrics

    # The subsets are measured one after another, as ranking rows takes several times their memory.
    exposures = _exposures(trained)
    train = keep("train", _in_training(trained, exposures))
    held_out, unscored = _out_of_fold(trained, exposures) if trained.split.folds else (None, [])
    cv = keep("cv", held_out) if held_out else None
    del held_out
    tested, notices = _in_test(trained, scorer)
    _keep_points_to_draw(trained, folder)
    test = keep("test", tested) if tested else None
    return MetricsBySubset(train=train, cv=cv, test=test), unscored + notices


def _exposures(trained: Trained) -> Floats | None:
    term = trained.model.exposure_term
    if term is None:
        return None
    return np.concatenate(list(trained.encoded.blocks.map(lambda block: np.exp(block.dense[:, term]))))


def _in_training(trained: Trained, exposures: Floats | None) -> Labelled:
    """These are the served scores to the last bit, since a rule may set its threshold on one."""
    model = trained.model
    rows = trained.split.training
    predicted = trained.encoded.blocks.map(
        lambda block: model.predict(model.score_terms(Terms(block.dense, block.codes, block.basis)))
    )
    return Labelled(np.concatenate(list(predicted)), rows.actual, rows.weights, exposures)


def _out_of_fold(trained: Trained, exposures: Floats | None) -> tuple[Labelled | None, list[Notice]]:
    model = trained.model
    fitted = trained.fitted
    spec = trained.plan.spec
    rows = trained.split.training
    predicted = trained.encoded.blocks.map(lambda block: model.predict(held_out_scores(fitted, spec, block)))
    found = Labelled(np.concatenate(list(predicted)), rows.actual, rows.weights, exposures)
    if not spec.chained or rows.folds is None:
        return found, []
    scored = rows.folds < spec.folds  # Nothing comes before the earliest span to score it.
    new = np.zeros_like(scored)
    if spec.family.coupled_outputs:
        first_span = np.zeros(spec.family.classes, rows.folds.dtype)
        classes = np.asarray(rows.actual, np.int16)
        np.maximum.at(first_span, classes, rows.folds)
        new = scored & (rows.folds == first_span[classes])
    notices = left_out("unknown_class", new, "out-of-fold row", "a class that no earlier span has", ())
    kept = np.flatnonzero(scored & ~new)
    return found.take(kept) if len(kept) else None, notices


def _in_test(trained: Trained, scorer: RowScorer) -> tuple[Labelled | None, list[Notice]]:
    plan = trained.plan
    split = trained.split
    if plan.test_dataset:
        return scorer.score_dataset(plan.test_dataset, plan.targets, plan.request.sample_weight)[1:]
    return scorer.score(split.table, split.test) if len(split.test) else (None, [])


def _keep_points_to_draw(trained: Trained, folder: Path) -> None:
    if [input.is_continuous for input in trained.model.encoder.inputs] == [True, True]:
        rows = trained.sample.rows
        cells = trained.sample.reading.cells
        complete = np.flatnonzero(~np.isnan(cells).any(axis=1))[:_DRAWN_ROWS]
        scores.save_sample(folder, cells[complete], rows.actual[complete])
