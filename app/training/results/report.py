"""A report is stored beside a new model, for people to read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.registry.coefficients import coefficients_by_output
from app.registry.schemas import Coefficient, FitDocument, Importance, MetricsBySubset, PathStep, Report
from app.training.results.advice import advice
from app.training.results.trained import Trained
from app.training.results.warnings import fit_warnings
from app.training.schemas import TrainingRequest
from models.errors import Notice
from models.evaluation.importance import importance
from models.evaluation.metrics import defined
from models.fitting.result import Fit
from models.fitting.specification import Specification
from models.kinds import Target
from models.labels import Label


@dataclass(frozen=True)
class Measured:
    """This is what a report keeps of the fit that was measured. After a refit, the model is another fit's."""

    request: TrainingRequest
    folds: int
    path: list[PathStep] | None
    metrics: MetricsBySubset
    notices: list[Notice]

    @classmethod
    def of(cls, trained: Trained, metrics: MetricsBySubset, notices: list[Notice]) -> Self:
        """`notices` are about the held-out rows."""
        plan = trained.plan
        notices = [*advice(trained, metrics), *plan.notices, *trained.split.notices, *notices]
        return cls(plan.request, plan.spec.folds, _describe_path(trained.fitted), metrics, notices)


def write_report(trained: Trained, measured: Measured) -> Report:
    inputs = trained.model.encoder.inputs
    sizes = importance(trained.model, trained.sample.reading, trained.sample.rows.weights)
    return Report(
        coefficients=_free_coefficients(trained),
        importance=[Importance(inputs[at].name, sizes.item(at)) for at in np.argsort(-sizes, kind="stable")],
        request=measured.request.model_dump(),
        fit=_describe_fit(trained, measured),
        path=measured.path,
        metrics=measured.metrics,
        warnings=[*fit_warnings(trained), *measured.notices],
    )


def _free_coefficients(trained: Trained) -> list[Coefficient]:
    """Reference terms, a reference class and an absent intercept are zero by definition, so are omitted."""
    model = trained.model
    spec = trained.plan.spec
    fitted = trained.fitted
    starts = (1 + model.encoder.first_level + np.cumsum([0, *spec.levels])).tolist()
    fixed = {starts[at] + level for at, level in _reference_levels(spec).items()}
    if not spec.penalised:
        fixed |= {1 + len(model.encoder.dense_terms) + term for term in spec.reference_basis_terms}
    fixed_class = spec.reference_class if spec.family.coupled_outputs and not spec.penalised else None
    fixed |= set() if spec.fit_intercept else {0}
    deviations = trained.encoded.standard_deviations
    by_output = coefficients_by_output(
        model, fitted.estimates, fitted.inference, deviations, fixed, fixed_class
    )
    return [coefficient for some in by_output for coefficient in some]


def _describe_fit(trained: Trained, measured: Measured) -> FitDocument:
    plan = trained.plan
    spec = plan.spec
    model = trained.model
    fitted = trained.fitted
    categories = list(model.encoder.categories.values())
    reference: dict[str, Label | None] = {
        categories[at].name: categories[at].levels[level] for at, level in _reference_levels(spec).items()
    }
    if plan.traits.target is Target.MULTICLASS and not spec.penalised:
        reference[plan.targets[0]] = model.classes[spec.reference_class]
    unused = np.flatnonzero(~fitted.weights.any(axis=1) & spec.has_l1)
    statistics = fitted.inference.statistics if fitted.inference else {}
    return FitDocument(
        converged=model.converged,
        iterations=fitted.iterations,
        alpha=None if plan.request.alpha is None else fitted.strength or 0.0,
        C=None if plan.traits.penalty else fitted.strength,
        rows=len(trained.split.training),
        test_rows=measured.metrics.test.rows if measured.metrics.test else 0,
        folds=measured.folds,
        reference=reference,
        dropped=[model.encoder.names[at] for at in unused],
        history=[value for value in fitted.history if np.isfinite(value)],
        **{name: None if value is None else defined(value) for name, value in statistics.items()},
    )


def _describe_path(fitted: Fit) -> list[PathStep] | None:
    if (path := fitted.path) is None:
        return None
    losses = path.losses.mean(axis=1)
    folds = path.losses.shape[1]
    errors = path.losses.std(axis=1, ddof=1) / np.sqrt(folds) if folds > 1 else np.full(len(losses), np.nan)
    return [
        PathStep(
            strength=strength,
            loss=defined(loss),
            std_error=defined(error),
            nonzero=nonzero,
            chosen=strength == fitted.strength,
        )
        for strength, loss, error, nonzero in zip(
            path.strengths.tolist(), losses, errors, path.nonzero, strict=True
        )
    ]


def _reference_levels(spec: Specification) -> dict[int, int]:
    """The keys count the categories. Without an intercept, all the first category's levels are fitted."""
    return {at: level for at, level in enumerate(spec.reference_levels) if at or spec.fit_intercept}
