"""Refusing a job that would outgrow the limits, before it allocates anything."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from app.core.errors import invalid
from app.core.settings import GiB, Settings
from app.registry.coefficients import COEFFICIENT_BYTES
from app.training.schemas import TrainingRequest
from models.features.inputs import Input
from models.features.products import polynomial_terms
from models.fitting.memory import memory_needed
from models.fitting.specification import Specification

_MOST_CROSSED = 10_000
"""An interaction's terms are written out for every row, where a category's levels stay codes."""


def check_size(
    settings: Settings,
    request: TrainingRequest,
    spec: Specification,
    inputs: Sequence[Input],
    levels: Mapping[str, int],
    rows: int,
) -> int:
    """Returns the number of dense terms. `levels` counts those of each category, as far as is known."""
    numbers = sum(input.type == "number" for input in inputs)
    powers = f"The {numbers:,} number columns" + (f" at degree {request.degree}" * (request.degree > 1))
    dense = {powers: polynomial_terms(numbers, request.degree)}
    dense["The boolean columns"] = len(inputs) - numbers - len(levels)
    for group in request.interactions or ():
        crossed = dense[f"The interaction {group}"] = math.prod(levels.get(name, 1) for name in set(group))
        if crossed > _MOST_CROSSED:
            detail = f"The interaction {group} makes {crossed:,} terms, and the limit is {_MOST_CROSSED:,}."
            raise invalid(
                "too_many_terms", f"{detail} Merge rare levels, or join categories into one column."
            )
    causes = dense | {f"The levels of {name!r}": count for name, count in levels.items()}
    terms, culprit = sum(causes.values()), max(causes, key=causes.__getitem__)
    blame = f"{culprit}: {causes[culprit]:,} terms."
    remedy = "Use `exclude`, a lower `degree` or fewer `interactions`."
    if terms > settings.max_terms:
        raise invalid(
            "too_many_terms",
            f"{blame} That makes {terms:,} in all, and the limit is {settings.max_terms:,}. {remedy}",
        )

    outputs = spec.family.outputs
    needed = memory_needed(replace(spec, levels=tuple(levels.values())), rows, sum(dense.values()))
    needed += terms * outputs * COEFFICIENT_BYTES + rows * 8 * (3 * outputs + 10)
    if needed > settings.job_memory_bytes:
        scale = f"{rows:,} rows" + (f" and {outputs} classes of {request.target!r}" if outputs > 1 else "")
        needs = f"about {needed / GiB:,.1f} GiB, and a job may use {settings.job_memory_bytes / GiB:.1f}"
        raise invalid("too_large", f"{blame} With {scale}, the fit needs {needs}. {remedy}")
    return sum(dense.values())
