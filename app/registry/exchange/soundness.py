"""All that the rest of linserve takes for granted about a model. Training makes it so; an import must."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from app.core.errors import invalid
from app.core.settings import Settings
from app.registry.coefficients import COEFFICIENT_BYTES
from models.families.links import LINKS
from models.features.encoder import Encoder
from models.features.inputs import Category, Input, Number
from models.features.products import Factor
from models.features.values import parse_amount
from models.model import Model

_LARGEST = 1e140
"""Sums of such numbers can still be scored, and sums of their products are still finite."""
_MOST_FACTORS = _HIGHEST_POWER = 20
_MOST_CUTS = 100


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise invalid("invalid_model", otherwise)


def require_sound(model: Model, settings: Settings) -> None:
    _check_classes(model, settings)
    _check_encoder(model.encoder, settings)
    _check_shapes(model, settings)
    _check_sizes(model)


def _check_classes(model: Model, settings: Settings) -> None:
    kind, classes, count = model.kind, model.classes, len(model.classes)
    fits, wanted = {
        "logistic": (count == 2, "two `classes` (for more, the kind is softmax)"),
        "softmax": (count >= 2, "two or more `classes`"),
        "multilabel": (count >= 1, "its labels' names as `classes`"),
    }.get(kind, (count == 0, "no `classes`"))
    require(fits, f"A {kind} model has {wanted}, and this has {count}.")
    require(count <= settings.max_classes, f"{count:,} classes are past the limit, {settings.max_classes}.")
    types = {float if type(label) is int else type(label) for label in classes}
    require(len(types) <= 1, "The classes must be all text, all numbers or all booleans.")
    require(all(abs(c) < 2**63 for c in classes if type(c) is int), "A class is too large a whole number.")
    _check_names("class", classes)

    links = list(LINKS) if kind in ("logistic", "multilabel") else ["logit"]
    require(model.link in links, f"The link {model.link!r:.80} is none of those for {kind}: {links}.")
    weights = model.class_weights
    require(len(weights) in (0, count), f"There are {len(weights)} class weights for {count} classes.")
    require(all(1e-100 <= weight <= 1e100 for weight in weights), "Class weights must be positive.")
    if kind == "multilabel":
        require(model.target == tuple(map(str, classes)), "A multilabel model's targets are its labels.")
    else:
        require(not isinstance(model.target, tuple), f"A {kind} model has one target.")
        _check_names("target", [model.target])


def _check_encoder(encoder: Encoder, settings: Settings) -> None:
    count = len(encoder.inputs)
    require(
        1 <= count <= settings.max_columns, f"A model has 1 to {settings.max_columns:,} inputs, not {count}."
    )
    _check_names("input", [input.name for input in encoder.inputs])
    for input in encoder.inputs:
        require(input.name, "An input has no name.")
        _check_names("marker of a missing value", {*input.spelling.na, input.spelling.unit})
        if isinstance(input, Category):
            _check_category(input)
        else:
            _check_number(input)
    for at, product in enumerate(encoder.products):
        sound = 1 <= len(product) <= _MOST_FACTORS and all(_exists(f, encoder.inputs) for f in product)
        require(sound, f"Product {at} is not made of powers of the numbers and levels of the categories.")


def _check_number(number: Number) -> None:
    name, cuts, low, high = repr(number.name), number.cuts, number.low, number.high
    ranged = low is None if high is None else low is not None and -_LARGEST < low <= high < _LARGEST
    require(ranged, f"{name} needs both `low` and `high`, in that order, or neither.")
    require(number.type == "number" or not number.transform, f"The boolean {name} cannot have a transform.")
    rising = len(cuts) <= _MOST_CUTS and all(left < right for left, right in pairwise(cuts))
    require(rising, f"The cuts of {name} must rise, and be at most {_MOST_CUTS}.")
    if cuts or number.shares:
        _check_shares(number, len(cuts) + 1)


def _check_category(category: Category) -> None:
    _check_names(f"level of {category.name!r}", category.levels)
    _check_shares(category, len(category.levels))
    if category.numeric:
        plain = all(level is None or _is_plain_number(level) for level in category.levels)
        require(plain, f"The levels of {category.name!r} are said to be numbers, and are not.")


def _is_plain_number(text: str) -> bool:
    return not text.strip("0123456789.e+-") and not text.endswith("-") and bool(parse_amount(text, "."))


def _check_shares(input: Input, count: int) -> None:
    shares = input.shares
    whole = len(shares) == count and all(0 <= s <= 1 for s in shares) and math.isclose(sum(shares), 1)
    require(whole, f"{input.name!r} needs {count} shares that add up to 1.")


def _exists(factor: Factor, inputs: Sequence[Input]) -> bool:
    if not 0 <= factor.input < len(inputs):
        return False
    input = inputs[factor.input]
    if isinstance(input, Category):
        return factor.level in range(len(input.levels)) and factor.power == 1
    return factor.level is None and 1 <= factor.power <= _HIGHEST_POWER


def _check_names(what: str, names: Iterable[Hashable]) -> None:
    for name, times in Counter(names).items():
        require(times == 1, f"The {what} {name!r:.200} appears {times} times.")
        require("\0" not in str(name), f"The {what} {name!r:.200} holds a NUL.")


def _check_shapes(model: Model, settings: Settings) -> None:
    terms, rows, classes = model.encoder.width, len(model.weights), len(model.classes)
    require(terms <= settings.max_terms, f"{terms:,} terms are past the limit, {settings.max_terms:,}.")
    outputs = classes if model.kind in ("softmax", "multilabel") else 1
    paired = model.kind == "softmax" and (classes, rows) == (2, 1)
    require(rows == outputs or paired, f"This {model.kind} needs {outputs} rows of coefficients, not {rows}.")
    most = settings.job_memory_bytes // COEFFICIENT_BYTES
    require(terms * rows <= most, f"{terms * rows:,} coefficients are past the limit, {most:,}.")
    given = model.weights.shape[1]
    require(given == terms, f"There are {given} coefficients in a row, for {terms} inputs or terms.")
    require(len(model.intercept) == rows, f"There are {len(model.intercept)} intercepts for {rows} outputs.")
    dense = len(model.encoder.dense_terms)
    lists = {"means": model.scaler.mean, "scales": model.scaler.scale, "averages": model.averages}
    for name, values in lists.items():
        require(len(values) == dense, f"The scaler has {len(values)} {name} for {dense} inputs or terms.")


@np.errstate(all="ignore")
def _check_sizes(model: Model) -> None:
    for term, scale in zip(model.encoder.names, model.scaler.scale, strict=False):
        require(scale > 0, f"The scale of {term!r} is {scale}, and must be positive.")
    encoder = model.encoder
    parts = model.weights, model.slopes, model.intercept, model.scaler.mean, model.averages, encoder.fills
    largest = np.max([np.abs(part).max(initial=0) for part in parts])
    require(largest < _LARGEST, f"The model has a number of size {largest:g}, which is too large to score.")
    average = model.scores(encoder.fills[None])
    require((np.abs(average) < _LARGEST).all(), "The model gives no score for the mean of its inputs.")
