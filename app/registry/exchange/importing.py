"""An imported document becomes a model, which must reproduce the document's check rows."""

from typing import Any

import numpy as np

from app.core.errors import Problem, invalid
from app.core.settings import Settings
from app.registry.exchange.schemas import Check, Exported, Fitted
from app.registry.exchange.validation import validate_model
from models.arrays import Floats
from models.features.encoder import Encoder
from models.features.number import Number
from models.kinds import KINDS, Target, default_policy
from models.model import Model, Scaler
from models.scoring import Scorer
from models.validation import require

_TOLERANCE = 1e-6
"""This allows for another library's rounding, and is far too tight for a forgotten scaler."""
_MOST_CHECKED_TERMS = 20_000_000
"""The check's rows × terms × outputs are capped, which bounds its time and memory."""


def import_model(document: Exported | Fitted, settings: Settings) -> Model:
    model = document.model if isinstance(document, Exported) else _from_attributes(document)
    validate_model(model, settings)
    if document.check:
        _reproduce(model, document.check)
    return model


def _from_attributes(fitted: Fitted) -> Model:
    width = len(fitted.inputs)
    scaler = fitted.scaler
    mean = [0.0] * width if scaler is None or scaler.mean is None else scaler.mean
    scale = [1.0] * width if scaler is None or scaler.scale is None else scaler.scale
    require(len(mean) == width, f"The scaler has {len(mean)} means for {width} inputs.")
    numbers: list[Any] = fitted.coefficients
    rows = numbers if numbers and isinstance(numbers[0], list) else [numbers]
    for row in rows:
        require(len(row) == width, f"There are {len(row)} coefficients in a row, for {width} inputs.")
    # Fitted without an intercept, scikit-learn gives a lone 0.0 however many outputs there are.
    intercept = fitted.intercept if isinstance(fitted.intercept, list) else [fitted.intercept] * len(rows)
    classes = tuple(fitted.classes or ())
    return Model(
        kind=fitted.kind,
        target=tuple(map(str, classes)) if KINDS[fitted.kind].target is Target.MULTILABEL else fitted.target,
        encoder=Encoder(tuple(Number(name, mean=at) for name, at in zip(fitted.inputs, mean, strict=True))),
        scaler=Scaler(tuple(mean), tuple(scale)),
        weights=np.array(rows, float),
        intercept=tuple(intercept),
        averages=tuple(mean),
        classes=classes,
        link=fitted.link,
        power=fitted.power,
        class_weights=tuple(fitted.class_weights),
    )


def _reproduce(model: Model, check: Check) -> None:
    if check.probabilities is None and check.predictions is None:
        raise invalid("invalid_check", "The check needs `probabilities` or `predictions` to compare with.")
    if check.probabilities is not None and not model.classes:
        raise invalid("invalid_check", "A regression has no probabilities. Check its `predictions`.")
    predicted = _predict(model, check.instances)
    if check.probabilities is not None:
        flat = len(model.classes) == 2 and not any(isinstance(row, list) for row in check.probabilities)
        _compare_numbers("probabilities", predicted[:, 1] if flat else predicted, check.probabilities, 1.0)
    if check.predictions is not None and model.classes:
        _compare_labels(model, predicted, check.predictions)
    elif check.predictions is not None:
        _compare_numbers("predictions", predicted, check.predictions, float(np.abs(predicted).mean()))


def _predict(model: Model, instances: list[Any]) -> Floats:
    most = max(_MOST_CHECKED_TERMS // (model.encoder.width * len(model.intercept)), 1)
    if len(instances) > most:
        raise invalid("invalid_check", f"A model of this size may come with {most:,} check rows. Send fewer.")
    scorer = Scorer(model)
    scores, refused, _ = scorer.score(scorer.reader.records(instances))
    if refused:
        row = int(refused[0].rows[0])
        raise invalid("invalid_check", f"Check row {row}: {refused[0].describe(row)}")
    return model.predict(scores)


def _compare_numbers(field: str, found: Floats, given: list[Any], typical: float) -> None:
    try:
        expected = np.array(given, dtype=float).reshape(found.shape)
    except ValueError:
        shape = list(found.shape)
        raise invalid("invalid_check", f"The check's {field} must be numbers of the shape {shape}.") from None
    close = np.isclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE * typical)
    if not close.all():
        row = int(np.argwhere(~close)[0, 0])
        raise _differs(row, found[row].tolist(), expected[row].tolist())


def _compare_labels(model: Model, probabilities: Floats, given: list[Any]) -> None:
    if len(given) != len(probabilities):
        detail = f"The check has {len(given)} predictions for {len(probabilities)} instances."
        raise invalid("invalid_check", detail)
    policy = default_policy(model.kind, model.classes)
    assert policy
    verdicts = policy.decide(probabilities)
    for row, (label, expected) in enumerate(zip(policy.name(verdicts), given, strict=True)):
        # scikit-learn writes a multi-label prediction as a 0 or 1 for each label.
        if label != expected and not (policy.per_label and verdicts[row].tolist() == expected):
            raise _differs(row, label, expected)


def _differs(row: int, found: object, expected: object) -> Problem:
    return invalid(
        "check_failed",
        f"Check row {row} gives {found!r:.300} here, not {expected!r:.300}. Is the scaler missing, are the "
        "inputs or classes in another order, or were the check's instances scaled already?",
    )
