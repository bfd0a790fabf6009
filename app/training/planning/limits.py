"""A job that would outgrow the limits is refused before it allocates anything."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from app.core.errors import invalid
from app.core.settings import GiB, Settings
from app.registry.coefficients import COEFFICIENT_BYTES
from app.training.schemas import TrainingRequest
from models.additive.fit import FOLDS_AT_ONCE
from models.additive.prior import largest_core
from models.features import AnyFeature
from models.features.date import Date
from models.features.number import Number
from models.features.products import polynomial_terms
from models.features.text import USUAL_TOKENS, Text
from models.fitting.memory import memory_needed
from models.fitting.specification import Specification

_MOST_INTERACTION_TERMS = 10_000
"""An interaction's terms are dense, so they take far more memory than as many levels of a category."""
_BYTES_PER_SCORE = 24
"""Each score is held up to three times over while the metrics are computed."""
_BYTES_PER_ROW = 80
"""Every row also has a position, an outcome, a weight and a fold, and room to be ranked."""
_MOST_TOKENS = 50_000
_MOST_TOKEN_WEIGHTS = 1_500_000
"""The texts share this many tokens × outputs, so a model of many classes has a smaller vocabulary."""
_TOKENS_PER_ROW = 5
"""A table is taken to add at most this many tokens a row to a vocabulary."""
_MOST_DATES = 30
"""Each date has some 60 terms, and the time of a fit with learnt penalties grows as the cube of those."""
_HESSIAN_COPIES = 4 + 2 * FOLDS_AT_ONCE
"""With learnt penalties a Hessian is summed on each thread, and each fold factors and inverts it."""


def with_room_for_tokens(
    inputs: Sequence[AnyFeature], settings: Settings, spec: Specification
) -> tuple[AnyFeature, ...]:
    texts = sum(isinstance(input, Text) for input in inputs)
    room = min(_MOST_TOKEN_WEIGHTS // spec.family.outputs, settings.max_terms // 2) // max(texts, 1)
    most = min(room, _MOST_TOKENS)
    return tuple(replace(input, most_tokens=most) if isinstance(input, Text) else input for input in inputs)


def check_size(
    settings: Settings,
    request: TrainingRequest,
    spec: Specification,
    inputs: Sequence[AnyFeature],
    levels: Mapping[str, int],
    rows: int,
) -> int:
    """The result is the number of dense terms. `levels` counts each category's, as far as is known."""
    numbers = sum(input.is_continuous for input in inputs)
    powers = f"The {numbers:,} number columns" + (f" at degree {request.degree}" * (request.degree > 1))
    dense = {powers: polynomial_terms(numbers, request.degree)}
    dense["The boolean columns"] = sum(input.type == "boolean" for input in inputs)
    is_auto = request.terms == "auto"
    for group in () if is_auto else request.interactions or ():
        crossed = math.prod(levels.get(name, 1) for name in set(group))
        dense[f"The interaction {group}"] = crossed
        if crossed > _MOST_INTERACTION_TERMS:
            raise invalid(
                "too_many_terms",
                f"The interaction {group} makes {crossed:,} terms, and the limit is "
                f"{_MOST_INTERACTION_TERMS:,}. Merge rare levels, or join categories into one column.",
            )
    causes = dense | {f"The levels of {name!r}": count for name, count in levels.items()}
    terms = sum(causes.values())
    culprit = max(causes, key=causes.__getitem__)
    blame = f"{culprit}: {causes[culprit]:,} terms."
    remedy = "Use `exclude`, a lower `degree` or fewer `interactions`."
    if terms > settings.max_terms:
        raise invalid(
            "too_many_terms",
            f"{blame} That makes {terms:,} in all, and the limit is {settings.max_terms:,}. {remedy}",
        )

    outputs = spec.family.outputs
    texts = [input for input in inputs if isinstance(input, Text)]
    tokens = sum(min(text.most_tokens, _TOKENS_PER_ROW * rows) for text in texts)
    shaped = replace(
        spec, levels=tuple(levels.values()), basis_terms=tokens, basis_entries=USUAL_TOKENS * len(texts)
    )
    needed = memory_needed(shaped, rows, sum(dense.values()))
    needed += _hessian_bytes(request, inputs, levels) if is_auto else 0
    needed += terms * outputs * COEFFICIENT_BYTES + rows * (outputs * _BYTES_PER_SCORE + _BYTES_PER_ROW)
    if needed > settings.job_memory_bytes:
        scale = f"{rows:,} rows" + (f" and {outputs} classes of {request.target!r}" if outputs > 1 else "")
        needs = f"about {needed / GiB:,.1f} GiB, and a job may use {settings.job_memory_bytes / GiB:.1f}"
        raise invalid("too_large", f"{blame} With {scale}, the fit needs {needs}. {remedy}")
    return sum(dense.values())


def _hessian_bytes(request: TrainingRequest, inputs: Sequence[AnyFeature], levels: Mapping[str, int]) -> int:
    dates = sum(isinstance(input, Date) for input in inputs)
    if dates > _MOST_DATES:
        detail = f'`"terms": "auto"` takes {_MOST_DATES} dates, and there are {dates}. Put some in `exclude`.'
        raise invalid("too_many_terms", detail)
    numbers = sum(isinstance(input, Number) for input in inputs)
    pairs = min(request.max_pairs or 0, math.comb(len(inputs), 2)) + len(request.interactions or ())
    return 8 * _HESSIAN_COPIES * largest_core(numbers, dates, sum(levels.values()), pairs) ** 2
