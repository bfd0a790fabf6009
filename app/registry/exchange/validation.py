"""An imported model must satisfy all that the rest of linserve takes for granted of a trained one."""

import numpy as np

from app.core.settings import Settings
from app.registry.coefficients import COEFFICIENT_BYTES
from models.families.links import DEFAULT_LINK, LINKS
from models.families.tweedie import POWERS
from models.features.number import Number
from models.kinds import Target
from models.model import Model
from models.validation import LARGEST_PARAMETER, require, require_names

_LARGEST_CLASS_WEIGHT = 1e100
"""The ratio of any two weights between this and its inverse is finite."""
_LARGEST_INTEGER_CLASS = 2**63 - 1
"""Answers hold whole-number classes as 64-bit integers."""


def validate_model(model: Model, settings: Settings) -> None:
    _check_classes(model, settings)
    _check_target(model)
    inputs = len(model.encoder.inputs)
    most = settings.max_columns
    require(1 <= inputs <= most, f"A model has 1 to {most:,} inputs, not {inputs}.")
    model.encoder.validate()
    numbers = {input.name for input in model.encoder.inputs if isinstance(input, Number)}
    require(model.monotone.keys() <= numbers, "`monotone` may name only the inputs that are numbers.")
    _check_shapes(model, settings)
    _check_log_link(model)
    _check_magnitudes(model)


def _check_classes(model: Model, settings: Settings) -> None:
    classes = model.classes
    count = len(classes)
    fits, wanted = {
        Target.NUMBER: (count == 0, "no `classes`"),
        Target.BINARY: (count == 2, "two `classes` (for more, the kind is softmax)"),
        Target.MULTICLASS: (count >= 2, "two or more `classes`"),
        Target.MULTILABEL: (count >= 1, "its labels' names as `classes`"),
    }[model.traits.target]
    require(fits, f"A {model.kind} model has {wanted}, and this has {count}.")
    require(count <= settings.max_classes, f"{count:,} classes are past the limit, {settings.max_classes}.")
    types = {float if type(label) is int else type(label) for label in classes}
    require(len(types) <= 1, "The classes must be all text, all numbers or all booleans.")
    integers_fit = all(abs(label) <= _LARGEST_INTEGER_CLASS for label in classes if type(label) is int)
    require(integers_fit, "A class is too large a whole number.")
    require_names("class", classes)

    links = list(LINKS) if model.traits.takes_link else [DEFAULT_LINK]
    require(model.link in links, f"The link {model.link!r:.80} is none of those for {model.kind}: {links}.")
    weights = model.class_weights
    require(len(weights) in (0, count), f"There are {len(weights)} class weights for {count} classes.")
    in_range = all(1 / _LARGEST_CLASS_WEIGHT <= weight <= _LARGEST_CLASS_WEIGHT for weight in weights)
    require(in_range, "Class weights must be positive.")


def _check_target(model: Model) -> None:
    if model.traits.target is Target.MULTILABEL:
        labels = tuple(map(str, model.classes))
        require(model.target == labels, "A multilabel model's targets are its labels.")
    else:
        require(not isinstance(model.target, tuple), f"A {model.kind} model has one target.")
        require_names("target", [model.target])


def _check_shapes(model: Model, settings: Settings) -> None:
    terms = model.encoder.width
    rows, row_length = model.weights.shape
    require(terms <= settings.max_terms, f"{terms:,} terms are past the limit, {settings.max_terms:,}.")
    outputs = model.family.outputs
    require(rows == outputs, f"This {model.kind} needs {outputs} rows of coefficients, not {rows}.")
    most = settings.job_memory_bytes // COEFFICIENT_BYTES
    require(terms * rows <= most, f"{terms * rows:,} coefficients are past the limit, {most:,}.")
    require(
        row_length == terms, f"There are {row_length} coefficients in a row, for {terms} inputs or terms."
    )
    require(len(model.intercept) == rows, f"There are {len(model.intercept)} intercepts for {rows} outputs.")
    dense = len(model.encoder.dense_terms)
    for name, values in {"means": model.scaler.mean, "scales": model.scaler.scale}.items():
        require(len(values) == dense, f"The scaler has {len(values)} {name} for {dense} inputs or terms.")
    averaged = model.encoder.first_level
    require(
        len(model.averages) == averaged, f"There are {len(model.averages)} averages for {averaged} terms."
    )


def _check_log_link(model: Model) -> None:
    low, high = POWERS
    if model.traits.takes_power:
        require(
            model.power is not None and low <= model.power <= high,
            f"A tweedie model needs a `power` from {low:g} to {high:g}.",
        )
    else:
        require(model.power is None, f"A {model.kind} model has no `power`.")
    if model.exposure is not None:
        last = model.encoder.numbers.get(len(model.encoder.inputs) - 1)
        is_offset = last and (last.name, last.transform) == (model.exposure, "log")
        valid = (
            model.traits.has_log_link and is_offset and model.dense_coefficients[0, model.exposure_term] == 1
        )
        require(
            valid, "An `exposure` needs a log link, and is the last input: a log with a coefficient of 1."
        )


@np.errstate(all="ignore")
def _check_magnitudes(model: Model) -> None:
    for term, scale in zip(model.encoder.names, model.scaler.scale, strict=False):
        require(scale > 0, f"The scale of {term!r} is {scale}, and must be positive.")
    fills = model.encoder.fills
    parts = model.weights, model.dense_coefficients, model.intercept, model.scaler.mean, model.averages, fills
    largest = np.max([np.abs(part).max(initial=0) for part in parts])
    too_large = f"The model has a number of size {largest:g}, which is too large to score."
    require(largest < LARGEST_PARAMETER, too_large)
    average = model.scores(fills[None])
    require(
        (np.abs(average) < min(LARGEST_PARAMETER, model.family.largest_score)).all(),
        "The model gives no score for the mean of its inputs.",
    )
