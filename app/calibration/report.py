"""A calibrated model's report is the original's, with all that the line has changed worked out again."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from app.calibration.line import FOLDS, Line, ScoredRows
from app.calibration.schemas import CalibrationRequest
from app.registry.coefficients import coefficients_by_output
from app.registry.schemas import Coefficient, FitDocument, MetricsBySubset, ModelDocument, Report
from models.errors import Notice
from models.model import Model

_LASTING_WARNINGS = ("separation", "not_converged", "dominant_input")
"""These warnings about the original's coefficients are as true of any multiple of them."""


@dataclass(frozen=True)
class Calibrated:
    """A new model is kept together with all that led to it."""

    original: ModelDocument
    request: CalibrationRequest
    rows: ScoredRows
    line: Line
    model: Model


def write_report(calibrated: Calibrated, metrics: MetricsBySubset, notices: list[Notice]) -> Report:
    """`notices` are about the calibration's rows."""
    return Report(
        coefficients=_coefficients(calibrated),
        importance=[
            replace(each, importance=calibrated.line.slope * each.importance)
            for each in calibrated.original.importance
        ],
        request=calibrated.original.request,
        fit=_describe_fit(calibrated),
        metrics=metrics,
        warnings=[*_warnings(calibrated), *notices],
    )


def _coefficients(calibrated: Calibrated) -> list[Coefficient]:
    """The original's list shows which terms were held at zero, and each number's standard deviation."""
    model = calibrated.model
    original = {each.term: each for each in calibrated.original.coefficients}
    names = model.encoder.names
    unlisted = [row for row, name in enumerate(names, start=1) if name not in original]
    deviations = [
        each.standardized / each.estimate / scale if each and each.estimate else 1.0
        for each, scale in zip(map(original.get, names), model.scaler.scale, strict=False)
    ]
    [listed] = coefficients_by_output(model, standard_deviations=np.array(deviations), fixed_rows=unlisted)
    return listed


def _describe_fit(calibrated: Calibrated) -> FitDocument:
    original = calibrated.original
    source = calibrated.request.model_dump(include={"dataset", "deployment"}, exclude_none=True)
    return FitDocument(
        **original.fit.model_dump(include={"converged", "alpha", "C", "rows", "reference", "dropped"}),
        test_rows=0,
        folds=FOLDS,
        calibration={"model": original.id, **source, **asdict(calibrated.line)},
    )


def _warnings(calibrated: Calibrated) -> Iterator[Notice]:
    original = calibrated.original
    yield from (notice for notice in original.warnings if notice.code in _LASTING_WARNINGS)
    if calibrated.rows.is_separated:
        message = (
            "The score tells the classes apart perfectly in these rows, so they cannot show how steep the "
            "slope should be. It was kept finite by smoothing the outcomes. Calibrate on more rows."
        )
        yield Notice("separated_outcomes", message)
    trained_on: Sequence[str | None] = (
        original.dataset if isinstance(original.dataset, list) else [original.dataset]
    )
    if original.request.get("refit"):
        trained_on = [*trained_on, original.request["test_dataset"]]
    if calibrated.request.dataset and calibrated.request.dataset in trained_on:
        message = (
            "The model was trained on this dataset, so it looks surer there than it should. "
            "Calibrate on rows that it has not seen."
        )
        yield Notice("calibrated_on_training_rows", message)
