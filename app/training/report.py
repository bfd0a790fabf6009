"""A finished fit as the model that is served and the report that is read."""

import numpy as np

from app.registry.coefficients import coefficients
from app.registry.schemas import Coefficient, FitDocument, PathStep
from app.training.division import Division
from app.training.learning import bases
from app.training.plan import Plan
from models.arrays import Floats
from models.encoder import Encoder
from models.fitting.result import Fit
from models.fitting.specification import Specification
from models.metrics import defined
from models.model import Label, Model, Scaler


def as_model(
    plan: Plan, classes: tuple[Label, ...], encoder: Encoder, fitted: Fit, averages: Floats
) -> Model:
    class_weights = np.empty(0) if fitted.class_weights is None else fitted.class_weights
    if class_weights.ndim == 2:
        class_weights = class_weights[:, 1] / class_weights[:, 0]
    return Model(
        kind=plan.kind,
        target=plan.targets if plan.kind == "multilabel" else plan.targets[0],
        encoder=encoder,
        scaler=Scaler(tuple(fitted.mean.tolist()), tuple(fitted.scale.tolist())),
        weights=tuple(map(tuple, fitted.weights.T.tolist())),
        intercept=tuple(fitted.intercept.tolist()),
        averages=tuple(averages.tolist()),
        classes=classes,
        link=plan.spec.link,
        class_weights=tuple(class_weights.tolist()),
        converged=bool(fitted.converged),
    )


def free_coefficients(
    model: Model, spec: Specification, fitted: Fit, spreads: Floats | None
) -> list[Coefficient]:
    """Without those that are zero by definition: base levels, a base class, an absent intercept."""
    starts = 1 + len(model.encoder.dense_terms) + np.cumsum([0, *spec.levels])
    fixed = {int(start) + level for start, level in zip(starts, spec.reference_levels, strict=False)}
    base_class = spec.reference_class if spec.family == "softmax" and spec.penalty == "none" else None
    fixed |= set() if spec.fit_intercept else {0}
    return coefficients(model, fitted.estimates, fitted.inference, spreads, fixed, base_class)


def describe_fit(
    plan: Plan, division: Division, model: Model, spec: Specification, fitted: Fit, tested: int
) -> FitDocument:
    encoder = model.encoder
    levels = {category.name: category.levels for category in encoder.categories.values()}
    reference: dict[str, Label | None] = {
        name: levels[name][at] for name, at in bases(plan, encoder.inputs).items()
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


def describe_path(fitted: Fit) -> list[PathStep] | None:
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
