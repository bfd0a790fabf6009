"""One pass evaluates the loss of many subproblems.

An iterative method is a generator for one subproblem: it yields a request, and is sent the evaluation.
`run_together` runs such generators side by side, so that folds and labels share their passes over the rows.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from models.arrays import Flags, Floats, Integers
from models.fitting.data.chunks import Chunk
from models.fitting.problem import FitProblem, Subproblem
from models.fitting.solvers.hessian import HessianRequest
from models.fitting.specification import Specification

T = TypeVar("T")


@dataclass(frozen=True)
class EvaluationPoint:
    subproblem: Subproblem
    theta: Floats
    hessian: HessianRequest | None = None


@dataclass(frozen=True)
class LossEvaluation:
    """These are the mean loss at θ and its derivatives, without the penalty."""

    theta: Floats
    loss: float
    gradient: Floats
    """The gradient is 0 where θ may not move."""
    held_out_loss: float
    hessian: tuple[Floats, ...]
    """These are the arrays that the `HessianRequest` asked for, if there was one."""


Evaluating: TypeAlias = Generator[EvaluationPoint, LossEvaluation, T]


def run_together(problem: FitProblem, generators: Sequence[Evaluating[T]]) -> list[T]:
    results: dict[int, T] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(generators)))  # A generator is started with None.
    while answers:
        points = {}
        for index, answer in answers.items():
            try:
                points[index] = generators[index].send(answer)
            except StopIteration as end:
                results[index] = end.value
        answers = dict(zip(points, evaluate(problem, list(points.values())), strict=True)) if points else {}
    return [results[index] for index in range(len(generators))]


def evaluate(problem: FitProblem, points: Sequence[EvaluationPoint]) -> list[LossEvaluation]:
    chunk_sums = partial(
        _chunk_sums,
        problem.spec,
        np.array([point.subproblem.with_unseen_levels(point.theta) for point in points]),
        np.array([[point.subproblem.fold] for point in points]),
        np.array([point.subproblem.label for point in points]),
        np.array([point.subproblem.scored_classes for point in points]),
        [point.hessian for point in points],
    )
    return list(map(_as_means, points, *problem.data.total(chunk_sums)))


def _as_means(
    point: EvaluationPoint, loss: float, gradient: Floats, held_out_loss: float, hessian: tuple[Floats, ...]
) -> LossEvaluation:
    weight = point.subproblem.weight
    gradient = np.where(point.subproblem.free, gradient / weight, 0.0)
    hessian = tuple(part / weight for part in hessian)
    return LossEvaluation(point.theta, float(loss) / weight, gradient, held_out_loss, hessian)


def _chunk_sums(
    spec: Specification,
    thetas: Floats,
    folds: Integers,
    labels: Integers,
    scored_classes: Flags,
    requests: Sequence[HessianRequest | None],
    chunk: Chunk,
) -> tuple[Floats, Floats, Floats, tuple[tuple[Floats, ...], ...]]:
    """Every argument between `spec` and `chunk` has one entry for each fit."""
    fits, outputs, width = thetas.shape
    own_label = labels if labels.any() else slice(1)  # One label is broadcast, which saves copying it.
    scores = chunk.design.scores(thetas.reshape(-1, width)).reshape(fits, outputs, -1)
    rows = spec.family.derivatives(scores, chunk.target[own_label])
    weights = chunk.weights[own_label] * spec.learns_from(folds, chunk.folds)
    hessians = tuple(
        request.measure(chunk.design, rows, fit, weights[fit]) if request else ()
        for fit, request in enumerate(requests)
    )
    weighted_gradient = np.multiply(rows.gradient, weights[:, None], out=rows.gradient)
    gradients = chunk.design.sums(weighted_gradient.reshape(fits * outputs, -1)).reshape(thetas.shape)
    held_out_losses = np.zeros(fits)
    if spec.chooses_strength:
        held_out = chunk.weights[own_label] * (chunk.folds == folds)
        if not scored_classes.all():
            held_out *= scored_classes[:, chunk.target[0].astype(np.intp)]
        held_out_losses = np.vecdot(rows.loss, held_out)
    return np.vecdot(rows.loss, weights), gradients, held_out_losses, hessians
