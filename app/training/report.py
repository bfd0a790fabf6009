"""A finished fit as the model that is served and the report that is read."""

import numpy as np

from app.registry.coefficients import coefficients
from app.registry.schemas import Coefficient, FitDocument, MetricsByRows, PathStep, Report
from app.training.fit_warnings import fit_warnings
from app.training.plan import Plan
from app.training.prepare import Prepared
from app.training.splitting import Division
from models.arrays import Floats
from models.errors import Notice
from models.fitting.result import Fit
from models.fitting.specification import Specification
from models.metrics import defined
from models.model import Label, Model, Scaler


def as_model(plan: Plan, prepared: Prepared, fitted: Fit) -> Model:
    class_weights = np.empty(0) if fitted.class_weights is None else fitted.class_weights
    if class_weights.ndim == 2:
        class_weights = class_weights[:, 1] / class_weights[:, 0]
    return Model(
        kind=plan.kind,
        target=plan.targets if plan.kind == "multilabel" else plan.targets[0],
        encoder=prepared.encoder,
        scaler=Scaler(tuple(fitted.mean.tolist()), tuple(fitted.scale.tolist())),
        weights=tuple(map(tuple, fitted.weights.T.tolist())),
        intercept=tuple(fitted.intercept.tolist()),
        averages=tuple(prepared.averages.tolist()),
        classes=prepared.division.classes,
        link=plan.spec.link,
        class_weights=tuple(class_weights.tolist()),
        converged=bool(fitted.converged),
    )


def as_report(
    plan: Plan, prepared: Prepared, fitted: Fit, model: Model, metrics: MetricsByRows, notices: list[Notice]
) -> Report:
    division, spec = prepared.division, prepared.spec
    about_the_fit = fit_warnings(model, spec, fitted, division.training, prepared.sample)
    return Report(
        coefficients=_free_coefficients(model, spec, fitted, prepared.spreads),
        request=plan.request.model_dump(),
        fit=_describe_fit(plan, division, model, spec, fitted, metrics.test.rows if metrics.test else 0),
        path=_describe_path(fitted),
        metrics=metrics,
        warnings=[*about_the_fit, *plan.notices, *division.notices, *notices],
    )


def _free_coefficients(
    model: Model, spec: Specification, fitted: Fit, spreads: Floats | None
) -> list[Coefficient]:
    """Without those that are zero by definition: base levels, a base class, an absent intercept."""
    starts = (1 + len(model.encoder.dense_terms) + np.cumsum([0, *spec.levels])).tolist()
    fixed = {starts[at] + level for at, level in _base_levels(spec).items()}
    base_class = spec.reference_class if spec.family == "softmax" and spec.penalty == "none" else None
    fixed |= set() if spec.fit_intercept else {0}
    return coefficients(model, fitted.estimates, fitted.inference, spreads, fixed, base_class)


def _describe_fit(
    plan: Plan, division: Division, model: Model, spec: Specification, fitted: Fit, tested: int
) -> FitDocument:
    encoder = model.encoder
    categories = list(encoder.categories.values())
    reference: dict[str, Label | None] = {
        categories[at].name: categories[at].levels[level] for at, level in _base_levels(spec).items()
    }
    if plan.kind == "softmax" and spec.penalty == "none":
        reference[plan.targets[0]] = model.classes[spec.reference_class]
    unused = np.flatnonzero(~fitted.weights.any(axis=1) & (spec.penalty in ("l1", "elasticnet")))
    statistics = fitted.inference.statistics if fitted.inference else {}
    return FitDocument(
        converged=model.converged,
        iterations=fitted.iterations,
        alpha=None if plan.request.alpha is None else fitted.strength or 0.0,
        C=fitted.strength if model.classes else None,
        rows=len(division.training),
        test_rows=tested,
        folds=division.folds,
        reference=reference,
        dropped=[encoder.spell(encoder.terms[at]) for at in unused],
        history=[value for value in fitted.history if np.isfinite(value)],
        **{name: None if value is None else defined(value) for name, value in statistics.items()},
    )


def _describe_path(fitted: Fit) -> list[PathStep] | None:
    if (path := fitted.path) is None:
        return None
    with np.errstate(invalid="ignore"):
        losses, errors = (
            path.losses.mean(axis=1),
            path.losses.std(axis=1, ddof=1) / np.sqrt(path.losses.shape[1]),
        )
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


def _base_levels(spec: Specification) -> dict[int, int]:
    """By category. Without an intercept, the first category's levels take its place and are all fitted."""
    return {at: level for at, level in enumerate(spec.reference_levels) if at or spec.fit_intercept}
